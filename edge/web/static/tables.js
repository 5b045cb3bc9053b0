// Says so when a table has more columns than fit: phones hide their scroll bars.
"use strict";

for (const frame of document.querySelectorAll(".scroll")) {
  const hint = Object.assign(document.createElement("p"), {
    className: "scroll-hint quiet screen-only",
    textContent: "Swipe sideways for more columns →",
    hidden: true,
  });
  frame.before(hint);
  const watcher = new ResizeObserver(() => (hint.hidden = frame.scrollWidth <= frame.clientWidth));
  [frame, ...frame.children].forEach((element) => watcher.observe(element));
}
