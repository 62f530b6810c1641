// The review queue's shortcuts. Each only moves the focus, or presses a control that is on the page anyway.
const TYPING = "textarea, select, [contenteditable], input:not([type=checkbox])";
const STEPS = { j: 1, k: -1 };
const CONTROLS = { a: "[data-approve]", r: "[data-reject]", x: "[type=checkbox]" };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest(TYPING)) return;
  const current = event.target.closest("[data-proposal]");
  if (event.key in STEPS) {
    const proposals = [...document.querySelectorAll("[data-proposal]")];
    (current ? proposals[proposals.indexOf(current) + STEPS[event.key]] : proposals[0])?.focus();
  } else if (event.key in CONTROLS && !event.repeat) {
    current?.querySelector(CONTROLS[event.key])?.click();
  }
});
