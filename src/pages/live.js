// Keeps the elements with `data-live` up to date, by asking for the same page again each second.
// The page's own address needs no other sign-in, and one request follows any number of jobs.
const INTERVAL_MS = 1000;
const TIMEOUT_MS = 10000;
const notice = document.getElementById("connection");
const rendered = new Map([...document.querySelectorAll("[data-live]")].map((it) => [it.id, it.outerHTML]));

function replace(fresh) {
  const shown = document.getElementById(fresh.id);
  if (!shown || rendered.get(fresh.id) === fresh.outerHTML) return;
  rendered.set(fresh.id, fresh.outerHTML);
  const ticked = [...shown.querySelectorAll("input:checked")].map((box) => box.value);
  fresh.querySelectorAll("input").forEach((box) => (box.checked = ticked.includes(box.value)));
  shown.replaceWith(fresh);
}

// Returns what the reader has to be told, if anything.
async function refresh() {
  // `fetch` refuses an address with a password in it, which `location.href` may have.
  const address = new URL(location.origin + location.pathname + location.search);
  // The server leaves out a report that has not changed, since drawing it takes time.
  const version = document.querySelector("[data-version]")?.dataset.version;
  if (version) address.searchParams.set("shown", version);
  try {
    const answer = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!answer.ok) {
      return `This page is out of date. ${page.getElementById("cause")?.textContent ?? answer.statusText}`;
    }
    page.querySelectorAll("[data-live]").forEach(replace);
    return "";
  } catch {
    return "The server does not answer, so this page may be out of date. It will catch up by itself.";
  }
}

async function follow() {
  if (!document.hidden) {
    notice.textContent = await refresh();
    notice.hidden = !notice.textContent;
  }
  setTimeout(follow, INTERVAL_MS);
}

if (rendered.size) setTimeout(follow, INTERVAL_MS);
