// What any page of the dashboard may need, and a saved report does not.
"use strict";

// Safari's Back button shows a page from memory even if it was marked not to be stored. That page
// may be of a deleted trip, or from before signing in or out, so it is fetched again.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  if (location.hash) location.reload();
  else location.replace(location.href); // unlike reloading, this never sends a form again
});

// After a wrong password the sign-in page is the answer to a form, which Back and Reload would send
// again. It stands in for the page that was asked for, so it takes that page's place in the history.
const askedFor = document.querySelector("[name='next']");
// A link's #t= never reaches the box, so it is put back here.
if (askedFor && !askedFor.value.includes("#")) askedFor.value += location.hash;
if (askedFor) history.replaceState(null, "", askedFor.value);

document.getElementById("print")?.addEventListener("click", () => print());

// navigator.clipboard exists only over HTTPS, which a home on its own network does not have.
document.getElementById("copy")?.addEventListener("click", ({ target }) => {
  getSelection().selectAllChildren(document.querySelector(".code"));
  if (document.execCommand("copy")) target.textContent = "Copied";
});

// A fold near the foot of the screen would open out of sight, behind the bar of pages.
addEventListener("click", ({ target }) => {
  const fold = target.closest("summary")?.parentElement;
  if (fold && !fold.open) requestAnimationFrame(() => fold.scrollIntoView({ block: "nearest" }));
});

// A form in a fold comes back to that fold by its anchor.
document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");

// Deleting a trip returns to the list as this tab last showed it.
if (location.pathname === "/") sessionStorage.edgeTripList = location.search;
const deletion = document.querySelector("form[action^='/trips/'][action$='/delete']");
if (deletion) deletion.action += sessionStorage.edgeTripList ?? "";
