// Follows unfinished jobs, and loads the page again when one changes its state or finishes an operation.
// A browser has six connections for a host, so only the tab in view holds any, and only four.
let sources = [];

function follow(element) {
  const source = new EventSource(`/v1/jobs/${element.dataset.job}/events`);
  source.onmessage = ({ data }) => {
    const { state, result, progress } = JSON.parse(data);
    if (`${state} ${Object.keys(result).length}` !== element.dataset.step) {
      source.close();
      location.reload();
    } else if (state === "running" && progress) {
      const left = progress.eta_seconds ? `, ${Math.ceil(progress.eta_seconds)} s left` : "";
      element.querySelector("progress").value = progress.done / Math.max(progress.total, 1);
      element.querySelector("span").textContent = `${progress.operation}: ${progress.stage}${left}`;
    }
  };
  return source;
}

function watch() {
  sources.forEach((source) => source.close());
  // The oldest are listed last, and run first.
  sources = document.hidden ? [] : [...document.querySelectorAll("[data-job]")].slice(-4).map(follow);
}

document.addEventListener("visibilitychange", watch);
watch();
