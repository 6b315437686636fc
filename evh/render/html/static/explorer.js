
// The item explorer. Its state is the address's fragment, so every filter and item is a link.
// Users' text only ever becomes text nodes.

const SIGNS = { right: "\u2713", partial: "\u25d0", wrong: "\u2717", gap: "?", none: "\u00b7" };
const MARK_WORDS = { right: "right", partial: "partial", wrong: "wrong", gap: "not scored", none: "no measure" };
const ROWS_AT_ONCE = 100;
const FEW_CARDS = 4;
const MOST_SIGNS = 8;
const MOST_META_VALUES = 100;
const MOST_META_FIELDS = 8;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

function captioned(caption, text) {
  if (text === undefined) return null;
  return element("div", "", element("h4", "", caption), element("pre", "", text || " "));
}

function signs(cards) {
  if (cards.length <= MOST_SIGNS) {
    return cards.map((c) => element("span", `is-${c.mark}${c.flipped ? " flip" : ""}`, SIGNS[c.mark]));
  }
  return ["right", "partial", "wrong", "gap"].map((mark) => {
    const count = cards.filter((card) => card.mark === mark).length;
    return count && element("span", `is-${mark}`, SIGNS[mark] + count);
  });
}

function drawAttempt(attempt, _, all) {
  const { number = 1, output, scores, usage, problems = [], replies = [], earlier = [] } = attempt;
  const problem = ([name, why]) => element("li", "", "\u26a0\ufe0e ", element("b", "", name), why && `: ${why}`);
  return element("div", "",
    all.length > 1 && element("h4", "", `pass ${number}`),
    output !== undefined && element("pre", "output", output || element("i", "faint", "empty")),
    scores && element("p", "scores", scores),
    problems.length && element("ul", "alerts", problems.map(problem)),
    earlier.map(([when, was]) => element("p", "earlier", element("span", "faint", `${when}: `), was)),
    replies.map(([measure, reply]) => captioned(`judge's reply, for ${measure}`, reply)),
    usage && element("p", "faint", usage));
}

function drawCard([card, arms]) {
  return element("section", `answer is-${card.mark}`,
    element("header", "",
      element("h3", "", arms.length > 1 ? `${arms.length} arms alike` : arms[0]),
      card.flipped && element("span", "tag", "flipped"),
      element("span", "", `${SIGNS[card.mark]} ${MARK_WORDS[card.mark]}`)),
    card.attempts ? card.attempts.map(drawAttempt) : element("p", "", "Not run on this item."),
    arms.length > 1 && element("ul", "chips scroll tall", arms.map((arm) => element("li", "", arm))));
}

class Explorer {
  constructor(root, isAlone) {
    const { arms, cards, items } = JSON.parse(root.querySelector("script").textContent);
    for (const item of items) item.cards = item.cards.map((place) => cards[place]);
    Object.assign(this, { root, isAlone, arms, items, state: new URLSearchParams() });
    this.find("[name=arm]").append(...arms.map((arm) => new Option(arm, arm)));
    this.find("[name=order]").before(...this.metaSelects());
    this.listen();
    this.follow();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  metaSelects() {
    const fields = new Map();
    for (const [field, value] of this.items.flatMap((item) => item.meta ?? [])) {
      fields.set(field, (fields.get(field) ?? new Set()).add(value));
    }
    const few = [...fields].filter(([, values]) => values.size <= MOST_META_VALUES);
    return few.map(([field, values], position) => {
      const sorted = [...values].sort(new Intl.Collator("en", { numeric: true }).compare);
      const options = sorted.map((value) => new Option(`${field}: ${value.slice(0, 60)}`, value));
      const select = element("select", "", new Option(`Any ${field}`, ""), options);
      select.dataset.spare = position >= MOST_META_FIELDS ? "yes" : "";
      return Object.assign(select, { name: `meta.${field}`, ariaLabel: field });
    });
  }

  listen() {
    this.find(".controls").addEventListener("input", ({ target }) => this.go(target.name, target.value));
    for (const button of this.root.querySelectorAll(".kinds button")) {
      button.addEventListener("click", () => this.go("show", button.value));
    }
    this.find(".more").addEventListener("click", () => this.listUpTo(this.listed + ROWS_AT_ONCE));
    addEventListener("hashchange", () => this.follow());
    (this.isAlone ? document : this.root).addEventListener("keydown", (event) => {
      const step = { j: 1, k: -1 }[event.key];
      if (!step || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
      const next = this.shown[this.shown.indexOf(this.current) + step];
      if (next) this.go("item", next.id);
    });
  }

  link(key, value) {
    const state = new URLSearchParams(this.state);
    state.delete("item");
    if (value) state.set(key, value);
    else state.delete(key);
    if (!this.isAlone) state.set("goal", this.root.dataset.goal);
    return `#${state}`;
  }

  go(key, value) {
    const link = this.link(key, value);
    this.take(link);
    location.replace(link.length > 1 ? link : "#show="); // A bare # would scroll to the top.
  }

  follow() {
    const isMine = this.isAlone || new URLSearchParams(location.hash.slice(1)).get("goal") === this.root.dataset.goal;
    if (isMine || !this.shown) this.take(isMine ? location.hash : "");
  }

  take(link) {
    this.state = new URLSearchParams(link.slice(1));
    const filters = String([...this.state].filter(([key, value]) => key !== "item" && value));
    if (filters !== this.filters) this.filter();
    this.filters = filters;
    this.open(this.state.get("item"));
  }

  isOfKind(item, kind) {
    const card = item.cards[this.arms.indexOf(this.state.get("arm"))];
    const ofArm = card && { wrong: ["wrong", "partial"].includes(card.mark), gap: !!card.gap, flipped: !!card.flipped };
    return !kind || (ofArm?.[kind] ?? item.kinds.includes(kind));
  }

  matches(item, wanted, words) {
    const has = ([field, value]) => item.meta?.some(([f, v]) => f === field && v === value);
    if (!wanted.every(has)) return false;
    if (!words.length) return true;
    const attempts = item.cards.flatMap((card) => card.attempts ?? []);
    item.text ??= [item.id, item.input, item.expected, item.context, item.meta]
      .concat(attempts.map((each) => [each.output, each.replies, each.problems]))
      .join("\n")
      .toLowerCase();
    return words.every((word) => item.text.includes(word));
  }

  filter() {
    const { state } = this;
    for (const control of this.find(".controls").children) {
      const value = state.get(control.name) ?? "";
      if (control.value !== value) control.value = value;
      control.hidden = !!control.dataset.spare && !value;
    }
    const wanted = [...state].filter(([key]) => key.startsWith("meta.")).map(([k, v]) => [k.slice(5), v]);
    const words = (state.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const found = this.items.filter((item) => this.matches(item, wanted, words));
    for (const button of this.root.querySelectorAll(".kinds button")) {
      const count = found.filter((item) => this.isOfKind(item, button.value)).length;
      button.lastElementChild.textContent = count.toLocaleString("en");
      button.setAttribute("aria-pressed", button.value === (state.get("show") ?? ""));
    }
    this.shown = found.filter((item) => this.isOfKind(item, state.get("show")));
    if (state.get("order")) this.shown.sort((a, b) => b.shortfall - a.shortfall);
    const [some, all] = [this.shown, this.items].map((items) => items.length.toLocaleString("en"));
    this.find(".count").textContent = `${some} of ${all} ${all === "1" ? "item" : "items"}`;
    this.find(".list ol").replaceChildren();
    this.find(".list").scrollTop = this.listed = 0;
    this.listUpTo(ROWS_AT_ONCE);
  }

  listUpTo(count) {
    const rows = this.shown.slice(this.listed, count).map((item) => {
      const snippet = item.input === item.id ? "" : item.input?.slice(0, 160).replace(/^\{\s*/, "");
      const link = element("a", "",
        element("b", "", item.id),
        element("span", "marks", signs(item.cards)),
        element("span", "snippet", snippet));
      return element("li", "", Object.assign(link, { href: this.link("item", item.id) }));
    });
    this.find(".list ol").append(...rows);
    this.listed += rows.length;
    this.find(".more").hidden = this.listed === this.shown.length;
  }

  open(id) {
    const item = (this.current = id === null ? this.shown[0] : this.items.find((each) => each.id === id));
    const missing = id === null ? "No item matches." : `This page has no item ${id}.`;
    this.find(".detail").replaceChildren(item ? this.drawItem(item) : element("p", "faint", missing));
    this.find(".list [aria-current]")?.removeAttribute("aria-current");
    const position = this.shown.indexOf(item);
    if (position < 0) return;
    this.listUpTo(position + 1);
    const [list, row] = [this.find(".list"), this.find(".list ol").children[position]];
    row.firstChild.setAttribute("aria-current", "true");
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    const highest = row.offsetTop - this.find(".count").offsetHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), highest);
  }

  /** Each card with its arms. Of many arms, those that did just the same share one card. */
  cardsOf(item) {
    const chosen = this.state.get("arm");
    const groups = new Map();
    item.cards.forEach((card, n) => {
      const key = this.arms.length > MOST_SIGNS && this.arms[n] !== chosen ? card : n;
      if (!groups.has(key)) groups.set(key, [card, []]);
      groups.get(key)[1].push(this.arms[n]);
    });
    const weight = ([card, arms]) => (arms[0] === chosen ? 2 : groups.size > FEW_CARDS && card.flipped ? 1 : 0);
    return [...groups.values()].sort((a, b) => weight(b) - weight(a));
  }

  drawItem(item) {
    const cards = this.cardsOf(item);
    const link = Object.assign(element("a", "", item.id), { href: this.link("item", item.id), title: "A link to this item" });
    return element("div", "",
      element("header", "",
        element("h2", "", link),
        element("ul", "chips", (item.meta ?? []).map(([field, value]) => element("li", "", `${field}: ${value}`)))),
      element("div", "given", item.input !== item.id && captioned("input", item.input), captioned("label", item.expected)),
      captioned("context", item.context),
      element("div", cards.length > FEW_CARDS ? "cards many" : "cards", cards.map(drawCard)));
  }
}

document.querySelectorAll(".explorer").forEach((root, _, all) => new Explorer(root, all.length === 1));
