// Keeps the page live, without losing the reader's place or what they have selected.
(() => {
  const PERIOD_MILLIS = 2000;
  const view = document.getElementById("lockstep");
  let shown = view.innerHTML;

  async function refresh() {
    if (document.hidden || !getSelection().isCollapsed) {
      return;
    }
    const page = await (await fetch(location.href)).text();
    const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("lockstep").innerHTML;
    view.classList.remove("stale");
    if (fresh !== shown) {
      view.innerHTML = shown = fresh;
    }
  }

  function refreshSoon() {
    setTimeout(() => refresh().catch(() => view.classList.add("stale")).then(refreshSoon), PERIOD_MILLIS);
  }

  refreshSoon();
})();
