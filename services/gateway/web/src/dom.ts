// Makes elements from JSX. Every string becomes a text node or an attribute's value, and never markup.

export type Child = Node | string | number | false | null | undefined | Child[];

type Handlers = { [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => unknown };
type Attributes = { [name: string]: Child | boolean | ((event: never) => unknown) };

export declare namespace JSX {
  type Element = HTMLElement;
  type ElementChildrenAttribute = { children: unknown };
  type IntrinsicElements = { [Tag in keyof HTMLElementTagNameMap | "svg" | "path"]: Handlers & Attributes };
}

/** Whether a link stays on this site or leads to a web page. Any other kind, such as `javascript:`, is dropped. */
export function isSafeLink(address: string): boolean {
  return /^(https?:\/\/|[/?#])/i.test(address) && !/^\/[\s]*[/\\]/.test(address);
}

function nodes(child: Child, into: DocumentFragment | Element): void {
  if (Array.isArray(child)) {
    for (const each of child) nodes(each, into);
  } else if (child || child === 0) {
    into.append(child instanceof Node ? child : String(child));
  }
}

/** Adds to what an element holds. */
export function add(parent: Element, ...children: Child[]): void {
  nodes(children, parent);
}

/** Replaces what an element holds. */
export function fill(parent: Element, ...children: Child[]): void {
  const fragment = document.createDocumentFragment();
  nodes(children, fragment);
  parent.replaceChildren(fragment);
}

export function jsx(tag: string | ((props: Attributes) => Element), props: Attributes): Element {
  if (typeof tag === "function") return tag(props);
  const drawn = tag === "svg" || tag === "path";
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  nodes(props.children as Child, element);
  for (const [name, value] of Object.entries(props)) {
    if (name === "children" || value === undefined || value === null || value === false) continue;
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), value as EventListener);
    } else if (name === "value") {
      Object.assign(element, { value });
    } else if (name === "style") {
      element.style.cssText = String(value); // The content security policy refuses the attribute.
    } else if (name !== "href" || isSafeLink(String(value))) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return element;
}

export { jsx as jsxs };
