// The logbook's figures are rounded in one unit, so that they add up. Another unit needs a new page.
document.getElementById("switch-units").addEventListener("click", () => setTimeout(() => location.reload()));
