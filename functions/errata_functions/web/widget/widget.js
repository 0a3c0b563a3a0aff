// The script that another site loads: a button that opens the chat in a frame.
// The frame keeps the conversation from that site's scripts, and the shadow root keeps the button from its styles.

((origins) => {
  const script = document.currentScript;
  if (!origins.includes(location.origin)) {
    console.warn(`Errata's chat is not shown: it needs ERRATA_PUBLIC_ACCESS, and ${location.origin} in ERRATA_ALLOWED_ORIGINS.`);
    return;
  }
  const address = new URL("widget", script.src);
  const label = script.dataset.label || "Ask a question";

  // Sizes are in px, because rem follows the site's own type.
  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    :host { all: initial !important; position: fixed !important; }
    :host::before, :host::after { display: none !important; }
    [popover] { inset: auto 16px 16px auto; margin: 0; padding: 0; overflow: visible; border: 0; background: none; direction: ltr; }
    [hidden] { display: none; }
    button { min-height: 48px; padding: 0 20px; border: 2px solid #fff; border-radius: 24px; background: #3f4fb8; color: #fff;
      box-shadow: 0 4px 16px #0004; font: 600 15px system-ui, sans-serif; cursor: pointer; }
    button:focus-visible { outline: 3px solid #1b1f2a; }
    iframe:not([hidden]) { display: block; }
    iframe { box-sizing: border-box; width: 420px; height: min(680px, 100dvh - 32px); border: 1px solid #8886; border-radius: 14px;
      background: Canvas; box-shadow: 0 12px 40px #0004; color-scheme: light dark; }
    @media (max-width: 520px), (max-height: 480px) { iframe { position: fixed; inset: 0; width: 100%; height: 100%; border: 0; border-radius: 0; } }
    @media print { [popover] { display: none; } }
  `);

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const launcher = make("button", { type: "button", textContent: label, ariaHasPopup: "dialog", onclick: () => setOpen(true) });
  const frame = make("iframe", { title: label, allow: "clipboard-write", hidden: true });
  // A popover lies above the whole page, whatever the site stacks, clips or transforms.
  const corner = make("div", { popover: "manual" });

  function setOpen(open) {
    // Until someone wants the chat, a page costs Errata this one file.
    if (!frame.isConnected) corner.append(Object.assign(frame, { src: address }));
    [frame.hidden, launcher.hidden] = [!open, open];
    (open ? frame : launcher).focus();
    if (open) frame.contentWindow.postMessage("errata:opened", "*");
  }
  addEventListener("message", ({ source, data }) => source && source === frame.contentWindow && data === "errata:close" && setOpen(false));

  function mount() {
    if (document.querySelector("errata-chat")) return;
    const host = document.body.appendChild(make("errata-chat"));
    const root = host.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [styles];
    root.appendChild(corner).append(launcher);
    corner.showPopover();
  }
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
  else mount();
})(HOSTS); // the server fills in the allowed origins
