// Tells the box the browser's time zone and clock, so that it can cut days and weeks where the
// reader does, and knows today without a network.
"use strict";

{
  // Gives true if the box now gets a value that it did not have.
  function tell(name, value) {
    const cookie = `${name}=${value}`;
    const isSet = () => document.cookie.split("; ").includes(cookie);
    if (isSet()) return false;
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    return isSet();
  }

  const hourUtcS = Math.floor(Date.now() / 3_600_000) * 3600;
  const isNewHour = tell("edge_now", hourUtcS);
  if (tell("edge_zone", Intl.DateTimeFormat().resolvedOptions().timeZone)) location.reload();
  addEventListener("DOMContentLoaded", () => {
    const futureUtcS = document.querySelector("[data-future-utc-s]")?.dataset.futureUtcS;
    if (isNewHour && futureUtcS < hourUtcS + 86_400) location.reload(); // the box's clock is behind
  });
}
