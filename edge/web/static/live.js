// Keeps each part of the page that has a `data-url` fresh. When the box stops answering, the last
// readings go: they would mislead.
"use strict";

async function refresh(part) {
  try {
    const answer = await fetch(part.dataset.url, { signal: AbortSignal.timeout(4000) });
    if (answer.status === 401) location.reload();
    if (answer.ok) makeChildrenLike(part, document.createRange().createContextualFragment(await answer.text()));
    part.hidden = !answer.ok;
  } catch {
    part.hidden = true;
  }
  document.getElementById("lost").hidden = !document.getElementById("now").hidden;
  refreshSoon(part);
}

// Changes only what differs. An element that was replaced would lose the keyboard's focus, a tap
// that has begun on it, and what was typed into it.
function makeChildrenLike(parent, model) {
  const [shown, wanted] = [[...parent.childNodes], [...model.childNodes]];
  for (const node of shown.slice(wanted.length)) node.remove();
  wanted.forEach((node, i) => (shown[i] ? makeLike(shown[i], node) : parent.append(node)));
}

function makeLike(node, model) {
  if (node.isEqualNode(model)) return;
  if (node.nodeName !== model.nodeName || !(node instanceof Element)) return node.replaceWith(model);
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  makeChildrenLike(node, model);
}

// An animation frame comes only while the page is in sight, which spares the phone and the box.
function refreshSoon(part) {
  setTimeout(() => requestAnimationFrame(() => refresh(part)), part.dataset.pauseMs ?? 700);
}

document.querySelectorAll("div[data-url]").forEach(refreshSoon);
