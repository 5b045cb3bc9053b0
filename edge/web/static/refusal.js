// A refused form comes back as a new page, which would open at its top.
document.querySelector("[aria-invalid]")?.focus({ preventScroll: true });
document.getElementById("refusal").scrollIntoView({ block: "center" });
