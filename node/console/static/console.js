// What every page shares: calls to the API, and parts that update by themselves.

const REFRESH_MS = 2000;
const csrfToken = document.querySelector('meta[name="csrf-token"]')?.content ?? "";
let toastTimer;
let latestRefresh = 0;

/** Something that the user should be told, and no fault of the page. */
class Refusal extends Error {}

function unanswered() {
  throw new Refusal("The node does not answer, so this page may be out of date.");
}

export function toast(words, tone = "") {
  const box = Object.assign(document.getElementById("toast"), { textContent: words, className: tone, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 6000);
}

/** Fetch, and throw the server's own words if it refuses. */
export async function request(url, { headers, ...options } = {}) {
  const response = await fetch(url, { ...options, headers: { "X-CSRF-Token": csrfToken, "X-Fragment": "1", ...headers } }).catch(unanswered);
  // Also takes patient data off a screen that was left alone.
  if (response.status === 401 && location.pathname !== "/login") {
    location.assign(`/login?next=${encodeURIComponent(location.pathname)}`);
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ detail: `Error ${response.status}; see the node's log.` }));
  throw new Refusal(answer.detail);
}

export async function send(url, content = {}, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  return (await request(url, { method, headers, body: JSON.stringify(content) })).json();
}

export async function fragments(url, headers) {
  const text = await (await request(url, { headers })).text().catch(unanswered);
  return new DOMParser().parseFromString(text, "text/html");
}

/** The list's filters stay out of the address, and so out of the browser's history. */
let query = location.search;

async function refresh(headers) {
  const turn = ++latestRefresh;
  const parts = [...document.querySelectorAll("[data-refresh]")];
  if (!parts.length) return void (await request("/api/session", { headers }));
  const page = await fragments(parts[0].dataset.refresh || location.pathname + query, headers);
  if (turn !== latestRefresh) return;
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    if (fresh.dataset.version !== part.dataset.version) return location.reload();
    if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
}

async function post(control, content) {
  control.inert = true;
  try {
    const answer = await send(control.dataset.post, content);
    if (control.dataset.then) return location.assign(control.dataset.then);
    toast(answer.message);
    await refresh();
  } finally {
    control.inert = false;
  }
}

function filter(form, submitter) {
  query = `?${new URLSearchParams(new FormData(form, submitter))}`;
  return refresh();
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal || event.reason.name === "AbortError") event.preventDefault();
  toast(event.reason.message, "bad");
});
addEventListener("click", ({ target }) => target.matches("button[data-post]") && post(target));
addEventListener("input", ({ target }) => target.form?.dataset.filters && filter(target.form));
addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.dataset.post) post(form, Object.fromEntries(new FormData(form)));
  if (form.dataset.filters) filter(form, event.submitter).then(() => scrollTo(0, 0));
});

if (csrfToken) {
  // Zooming and scrolling call no route, and still count as use.
  let wasUsed = false;
  for (const kind of ["pointerdown", "wheel", "keydown"]) addEventListener(kind, () => (wasUsed = true), { passive: true });
  (async function poll() {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    const headers = wasUsed ? {} : { "X-Refresh": "1" };
    wasUsed = false;
    await (document.hidden ? Promise.resolve() : refresh(headers)).finally(poll);
  })();
}
