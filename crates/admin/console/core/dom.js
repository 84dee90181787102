// Describes elements, and brings the document in line with a description by the fewest changes, so that focus,
// selection and scroll outlast an update. A string only ever becomes a text node or an attribute's value.

/** @typedef {{[Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void}} Handlers */
/**
 * @typedef {object} Special
 * @property {string | number} [key] Tells an element from its siblings as they come, go and move.
 * @property {Record<string, string>} [style]
 * @property {(element: Element) => void} [mounted] Called once the element is in the document.
 */
/** @typedef {Handlers & Special & Record<string, unknown>} Props */
/** @typedef {{node: Element | Text, props: Props, children: Map<string, Drawn>}} Drawn */

const SVG = "http://www.w3.org/2000/svg";

export class Tag {
  /** @param {string} selector @param {Props} props @param {Child[]} children */
  constructor(selector, props, children) {
    this.selector = selector;
    this.props = props;
    this.children = children;
  }
}

/**
 * @param {string} selector A tag with its classes, as in `div.card.wide`.
 * @param {Props | Child} [first]
 * @param {Child[]} rest
 */
export function h(selector, first, ...rest) {
  const isProps = typeof first === "object" && first !== null && !Array.isArray(first) && !(first instanceof Tag);
  return isProps ? new Tag(selector, first, rest) : new Tag(selector, {}, [first, ...rest]);
}

/**
 * @param {Element} parent
 * @param {Map<string, Drawn>} before What the last call returned.
 * @param {Child[]} children
 */
export function patch(parent, before, children) {
  /** @type {Map<string, Drawn>} */
  const after = new Map();
  /** @type {Map<string, number>} */
  const seen = new Map();
  for (const child of flatten(children)) {
    const kind = child instanceof Tag ? `${child.selector} ${child.props.key ?? ""}` : "";
    const place = seen.get(kind) ?? 0;
    seen.set(kind, place + 1);
    const id = `${place} ${kind}`;
    after.set(id, child instanceof Tag ? drawTag(parent, before.get(id), child) : drawText(before.get(id), child));
  }
  for (const [id, { node }] of before) if (!after.has(id)) node.remove();
  let next = parent.firstChild;
  for (const { node } of after.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  return after;
}

/** @param {Child} child @returns {(Tag | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === null || child === undefined || child === false || child === "") return [];
  return [child instanceof Tag ? child : String(child)];
}

/** @param {Drawn | undefined} drawn @param {string} text @returns {Drawn} */
function drawText(drawn, text) {
  if (drawn && drawn.node.nodeValue !== text) drawn.node.nodeValue = text;
  return drawn ?? { node: document.createTextNode(text), props: {}, children: new Map() };
}

/** @param {Element} parent @param {Drawn | undefined} drawn @param {Tag} tag @returns {Drawn} */
function drawTag(parent, drawn, { selector, props: given, children }) {
  const [name, ...classes] = selector.split(".");
  const isSvg = name === "svg" || parent.namespaceURI === SVG;
  const node = /** @type {HTMLElement} */ (
    drawn?.node ?? (isSvg ? document.createElementNS(SVG, name) : document.createElement(name))
  );
  /** @type {Props} */
  const props = { ...given, class: [...classes, given.class].filter(Boolean).join(" ") || undefined };
  // Children come first, since a select can only take the value of an option that it has.
  const inside = patch(node, drawn?.children ?? new Map(), children);
  const old = drawn?.props ?? {};
  for (const prop of Object.keys({ ...old, ...props })) {
    if (props[prop] !== old[prop]) setProp(node, prop, props[prop]);
  }
  if (!drawn) queueMicrotask(() => props.mounted?.(node));
  return { node, props, children: inside };
}

/** @param {HTMLElement} node @param {string} name @param {unknown} value */
function setProp(node, name, value) {
  if (name === "key" || name === "mounted") return;
  if (name === "style") {
    // The content security policy forbids the attribute, and allows this.
    for (const [property, text] of Object.entries(value ?? {})) node.style.setProperty(property, text);
  } else if (name.startsWith("on") || ["value", "checked", "indeterminate"].includes(name)) {
    if (Reflect.get(node, name) !== value) Reflect.set(node, name, value ?? null);
  } else if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) {
    node.removeAttribute(name);
  } else {
    node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : String(value));
  }
}

/** The control that an event's handler is on. @param {Event} event */
export function control(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget);
}
