(function (hit = this) {
  // The facts about what a click or a key on `hit` would really act on. Run it in an isolated world, where the
  // page can't patch built-ins. A form's fields shadow its properties even there, hence the prototypes.
  const own = (kind, name, node) => Reflect.get(kind.prototype, name, node);
  const attribute = (node, name) => Element.prototype.getAttribute.call(node, name) ?? "";
  const matches = (node, selector) => Element.prototype.matches.call(node, selector);
  const short = (text, limit) => (text ?? "").slice(0, 20 * limit).replace(/\s+/g, " ").trim().slice(0, limit).toWellFormed();
  const textOf = (node) => (node instanceof HTMLElement ? own(HTMLElement, "innerText", node) : node?.textContent);
  const closest = (start, selector) => {
    for (let node = start; node; ) {
      if (node instanceof Element && matches(node, selector)) return node;
      const slot = node instanceof Element && own(Element, "assignedSlot", node);
      node = slot || (node instanceof ShadowRoot ? node.host : own(Node, "parentNode", node));
    }
    return null;
  };
  const absolute = (url) => URL.parse(url, document.baseURI)?.href ?? "";
  const isSubmit = (node) => matches(node, "button, input") && ["submit", "image"].includes(node.type);
  const labelOf = (node) => {
    const named = attribute(node, "aria-labelledby").split(/\s+/).map((id) => textOf(document.getElementById(id)));
    const isField = matches(node, "input, textarea, select, [contenteditable]");
    const isButton = matches(node, "input") && ["submit", "button", "reset"].includes(node.type);
    const shown = isButton ? node.value : isField ? textOf(node.labels?.[0]) : textOf(node);
    const picture = Element.prototype.querySelector.call(node, "img[alt]")?.alt;
    const given = ["aria-label", "alt", "placeholder", "title"].map((name) => attribute(node, name));
    return [...new Set([shown, named.join(" "), ...given, picture].map((text) => short(text, 120)).filter(Boolean))];
  };
  // What the form would send. The guard puts withheld values back on this event, which the page need not hear.
  const entriesOf = (form, button) => {
    const root = Node.prototype.getRootNode.call(form), stop = (event) => event.stopImmediatePropagation();
    EventTarget.prototype.addEventListener.call(root, "formdata", stop, true);
    try {
      return [...new FormData(form, button)];
    } finally {
      EventTarget.prototype.removeEventListener.call(root, "formdata", stop, true);
    }
  };

  const native = closest(hit, "a[*|href], area[href], button, input, textarea, select, summary, label");
  const widget = closest(hit, "[role=button], [role=menuitem], [contenteditable]:not([contenteditable=false])");
  let element = native ?? widget ?? hit;
  if (element instanceof HTMLLabelElement) element = element.control ?? element;
  // An inert control leaves the click to a button around it.
  const outer = closest(element, "button");
  if (outer?.form && isSubmit(outer)) element = outer;

  const isLink = matches(element, "a[*|href], area[href]");
  const form = matches(element, "button, input, select, textarea") ? element.form : null;
  const describeForm = () => {
    const controls = [...own(HTMLFormElement, "elements", form)];
    const buttons = [...element.getRootNode().querySelectorAll("button, input")];
    const button = isSubmit(element) ? element : buttons.find((node) => node.form === form && isSubmit(node));
    const chosen = (name) => (button?.hasAttribute(`form${name}`) ? attribute(button, `form${name}`) : attribute(form, name));
    const isSent = (node) =>
      matches(node, "button, input[type=submit], input[type=button], input[type=reset]")
        ? node === button
        : matches(node, "input, select, textarea") && (node.checked || !["checkbox", "radio"].includes(node.type));
    const describe = (name, value, node) => ({
      name: name.toWellFormed(),
      value: (value.name ?? value).toWellFormed(),
      type: node?.type ?? "",
      autocomplete: node ? attribute(node, "autocomplete").toLowerCase() : "",
      is_target: node === element,
    });
    const unlisted = controls.filter((node) => isSent(node) && !node.disabled);
    const fields = entriesOf(form, button).map(([name, value]) => {
      const at = unlisted.findIndex((node) => node.name === name);
      return describe(name, value, at < 0 ? undefined : unlisted.splice(at, 1)[0]);
    });
    // A script may send a field that has no name.
    fields.push(...unlisted.map((node) => describe(node.name, node.value, node)));
    const action = chosen("action") && absolute(chosen("action"));
    return { method: chosen("method").toLowerCase(), action, fields, labels: button ? labelOf(button) : [] };
  };
  const verb = ["post", "put", "patch", "delete"].find((name) => attribute(element, `hx-${name}`));
  const stated = attribute(element, "data-turbo-method") || attribute(element, "data-method") || verb || "";
  const address = isLink ? absolute(element.href.baseVal ?? element.href) : "";
  const dialog = closest(element, "dialog, [role=dialog], [role=alertdialog]");
  const row = closest(element, "tr, li, [role=row], [role=listitem], dialog, [role=dialog], [role=alertdialog]");
  const beside = () => {
    const label = short(textOf(element), 200);
    for (let node = element, left = 3; node && left--; ) {
      const text = short(textOf((node = own(Node, "parentElement", node))), 200);
      if (text !== label) return text;
    }
    return "";
  };
  const isFold = matches(element, "summary, [role=tab], [aria-expanded]") && !matches(element, "[aria-haspopup]");

  return {
    url: location.href,
    origins: [self.origin, ...location.ancestorOrigins],
    tag: own(Element, "localName", element),
    type: matches(element, "input, button") ? element.type : "",
    role: attribute(element, "role").toLowerCase(),
    name: short(attribute(element, "name") || attribute(element, "id"), 120),
    autocomplete: attribute(element, "autocomplete").toLowerCase(),
    labels: labelOf(element),
    context: short(textOf(dialog ?? form), 400),
    item: row ? (row === dialog ? "" : short(textOf(row), 200)) : beside(),
    answers_dialog: Boolean(dialog) && row === dialog,
    is_fold: isFold,
    href: verb ? absolute(attribute(element, `hx-${verb}`)) : address,
    method: stated.toUpperCase(),
    handler: short(["onclick", "onmousedown", "onmouseup"].map((name) => attribute(element, name)).join(" "), 400),
    downloads: isLink && element.hasAttribute("download"),
    is_editable: matches(element, ":read-write"),
    is_masked: (getComputedStyle(element).webkitTextSecurity ?? "none") !== "none",
    in_search: Boolean(closest(element, "search, [role=search]")),
    submits: Boolean(form) && isSubmit(element),
    form: form && describeForm(),
  };
})
