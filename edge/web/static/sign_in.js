// After a wrong password this page is the answer to a form, which Back and Reload would send again.
// It stands in for the page that was asked for, so it takes that page's place in the history.
"use strict";

history.replaceState(null, "", document.querySelector("[name='next']").value);
