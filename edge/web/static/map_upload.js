// Sends a map to the box in pieces.
"use strict";

const form = document.getElementById("upload");

async function send(file, progress) {
  const pieceBytes = Number(form.dataset.pieceBytes);
  for (let offset = 0; offset === 0 || offset < file.size; offset += pieceBytes) {
    progress.value = offset / (file.size || 1);
    const query = new URLSearchParams({ offset, size: file.size, name: file.name });
    const body = file.slice(offset, offset + pieceBytes);
    const { problem } = await (await fetch(`${form.action}?${query}`, { method: "POST", body })).json();
    if (problem) return problem;
  }
}

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [button, progress, notice] = ["button", "progress", ".notice"].map((each) => form.querySelector(each));
  [button.disabled, progress.hidden, notice.hidden] = [true, false, true];
  const problem = await send(form.map.files[0], progress).catch(() => "the box stopped answering");
  if (!problem) return location.assign("?saved=1");
  notice.textContent = `Not installed: ${problem}.`;
  [button.disabled, progress.hidden, notice.hidden] = [false, true, false];
});
