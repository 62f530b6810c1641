// allauth's script reports a passkey that was cancelled or refused only to the console.
document.addEventListener("allauth.error", (event) => {
  event.preventDefault();
  document.getElementById("passkey-failed").hidden = false;
});

// Enter, in the name's field, would send the form with no passkey in it.
document.getElementById("passkey-form").addEventListener("submit", (event) => {
  event.preventDefault();
  document.getElementById("passkey").click();
});
