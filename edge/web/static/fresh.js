// Safari's Back button shows a page from memory even if it was marked not to be stored. That page
// may be of a deleted trip, or from before signing in or out, so it is fetched again.
"use strict";

addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  if (location.hash) location.reload();
  else location.replace(location.href); // unlike reloading, this never sends a form again
});
