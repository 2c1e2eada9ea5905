// @ts-check
// Keeps a page up to date: when the server has news, the page is fetched again and patched in
// place, which keeps the focus, the scroll positions and what has been typed.

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName) {
    old.parentNode?.replaceChild(fresh, old);
  } else if (old instanceof Element && fresh instanceof Element) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      // Whether a part is unfolded is the reader's choice.
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const children = [...fresh.childNodes];
    children.forEach((child, index) => {
      const counterpart = old.childNodes[index];
      if (counterpart) patch(counterpart, child);
      else old.append(child);
    });
    while (old.childNodes.length > children.length) old.lastChild?.remove();
  } else {
    old.nodeValue = fresh.nodeValue;
  }
}

const log = () => document.querySelector("[data-follow] pre");

function showEndOfLog() {
  const shown = log();
  if (shown) shown.scrollTop = shown.scrollHeight;
}

/** @param {boolean} offline */
function setOffline(offline) {
  document.getElementById("offline")?.toggleAttribute("hidden", !offline);
}

/** @param {Element} main */
function keepUpToDate(main) {
  /** @type {EventSource | undefined} */
  let events;
  let state = "";
  let busy = false;
  let again = false;

  async function refresh() {
    again = busy;
    if (busy) return;
    busy = true;
    try {
      const response = await fetch(location.href);
      if (response.status === 401) return location.reload();
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.querySelector("main");
      const shown = log();
      const following = !shown || shown.scrollHeight - shown.scrollTop - shown.clientHeight < 30;
      if (fresh) patch(main, fresh);
      if (following) showEndOfLog();
      document.title = page.title;
      setOffline(false);
    } catch {
      setOffline(true);
    } finally {
      busy = false;
    }
    if (again) await refresh();
  }

  // A hidden tab lets go, so that the server rests while nobody looks.
  function connect() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource("/api/events");
    events.addEventListener("error", refresh);
    events.addEventListener("status", (event) => {
      const now = JSON.parse(event.data);
      const announcer = document.getElementById("announcer");
      if (announcer && state && state !== now.state) announcer.textContent = now.sentence;
      state = now.state;
      refresh();
    });
  }

  document.addEventListener("visibilitychange", connect);
  setInterval(() => {
    if (events?.readyState === EventSource.CLOSED) connect();
    else if (!document.hidden && main.querySelector("[data-aged]")) refresh();
  }, 3000);
  connect();
}

// The table of rules has the same links, for the keyboard.
document.addEventListener("click", ({ target }) => {
  const name = target instanceof Element && target.closest(".node:not(.plain)")?.getAttribute("data-name");
  if (name) location.assign(`/jobs?rule=${encodeURIComponent(name)}`);
});

const live = document.querySelector("main[data-live]");
if (live) keepUpToDate(live);
showEndOfLog();
