// A search that fails must not leave the old results standing under the new words.
function showFailure({ detail: { requestConfig, target } }) {
  if (!requestConfig.elt.matches("form")) return; // Polling tries again by itself.
  const note = document.createElement("p");
  note.className = "note bad";
  note.setAttribute("role", "alert");
  note.textContent = "The results could not be fetched. ";
  const again = note.appendChild(document.createElement("button"));
  again.type = "button";
  again.className = "small";
  again.textContent = "Try again";
  again.addEventListener("click", () => requestConfig.elt.requestSubmit());
  target.replaceChildren(note);
  document.getElementById("status").textContent = "";
}

for (const failure of ["htmx:sendError", "htmx:timeout"]) document.addEventListener(failure, showFailure);

// An error page has no results in it, whatever its status.
document.addEventListener("htmx:beforeSwap", (event) => {
  const { serverResponse, target, requestConfig } = event.detail;
  if (!requestConfig.elt.matches("form") || serverResponse.includes(` id="${target.id}"`)) return;
  event.preventDefault();
  showFailure(event);
});
