// Asks the box for its findings, which take a while if there are many trips to check.
"use strict";

const findings = document.getElementById("findings");
fetch(findings.dataset.url)
  .then((answer) => (answer.ok ? answer.text() : Promise.reject()))
  .then((html) => (findings.innerHTML = html))
  .catch(() => (findings.textContent = "The box could not finish its checks. Reload to try again."));
