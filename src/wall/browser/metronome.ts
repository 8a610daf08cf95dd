// A worker that keeps time for a hidden tab, whose own timers the browser slows.
setInterval(() => postMessage(null), 2000);
