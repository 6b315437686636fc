
// The item explorer. Its state is the address's fragment, so every filter and item is a link.
// An item is known by its place in the index that explorer.py writes.

const ROWS_AT_ONCE = 100;
const LONGEST_MENU = 30;
const FIELDS_IN_SIGHT = 4;
const FILES_READ_AHEAD = 100;
const isFilter = (key) => ["show", "arm", "q"].includes(key) || key.startsWith("meta.");

/** The items' text. A page on disk may fetch nothing, but it may load a script. */
class Texts {
  constructor({ entries, files, ids }) {
    this.entries = Array.from(ids, (_, place) => entries[place]);
    this.files = files.map(([start, path]) => ({ start, path }));
  }

  get isComplete() {
    return this.files.every((file) => file.isRead);
  }

  load(file) {
    return (file.loading ??= new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: file.path });
      script.onload = script.onerror = () => {
        script.remove();
        script.entries?.forEach((entry, n) => (this.entries[file.start + n] = entry));
        file.isRead = !!script.entries;
        if (file.isRead) resolve();
        else reject(new Error(`${file.path} cannot be read. Keep the folder "text" beside this page, or write the report again.`));
      };
      document.head.append(script);
    }));
  }

  loadItem(place) {
    return this.load(this.files.findLast((file) => file.start <= place));
  }

  loadAll() {
    return Promise.all(this.files.map((file) => this.load(file)));
  }

  /** One at a time, so that a file which the reader asks for does not wait. */
  async readAhead() {
    for (const file of this.files.slice(0, FILES_READ_AHEAD)) await this.load(file);
  }
}

class Explorer {
  constructor(root, isAlone) {
    const index = JSON.parse(root.querySelector("script").textContent);
    Object.assign(this, { root, isAlone, index, texts: new Texts(index), shown: [], waits: 0 });
    this.fields = new Map(index.fields.map(([field, values]) => [field, values && new Map(values)]));
    this.kinds = new Map(Object.entries(index.kinds).map(([kind, places]) => [kind, new Set(places)]));
    this.addControls();
    this.listen();
    this.follow();
    this.texts.readAhead().catch(() => {}); // It is told when the text is needed.
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  markOf(arm, place) {
    const letter = this.index.marks[arm].charCodeAt(place) - "a".charCodeAt(0);
    return { letter, grade: GRADES[letter % 5], gap: letter % 10 >= 5, flipped: letter >= 10 };
  }

  /** Runs `then` once text has come. Until then the explorer says that it is busy. */
  async after(loading, then, otherwise = () => {}) {
    this.waits += 1;
    this.root.ariaBusy = "true";
    await loading.then(then, (error) => {
      this.notify([element("p", "", error.message)]);
      otherwise();
    });
    this.waits -= 1;
    this.root.ariaBusy = String(this.waits > 0);
  }

  notify(lines) {
    this.find(".notice").replaceChildren(...lines);
    this.find(".notice").hidden = !lines.length;
  }

  // The controls

  addControls() {
    const collator = new Intl.Collator("en", { numeric: true });
    const fields = [...this.fields].map(([field, values]) =>
      this.control(`meta.${field}`, field, values && [...values.keys()].sort(collator.compare), `${field}: `));
    const folded = fields.length > FIELDS_IN_SIGHT + 1 ? fields.splice(FIELDS_IN_SIGHT) : [];
    this.find("[name=order]").before(this.control("arm", "arm", this.index.arms, ""), ...fields);
    this.find(".more-filters .controls").append(...folded);
    this.find(".more-filters summary").textContent = `Filter by ${counted(folded.length, "more field")}`;
    this.find(".more-filters").hidden = !folded.length;
    this.controls = [...this.root.querySelectorAll("[name]")];
  }

  /** A menu of a few values, or a box that completes one of many. */
  control(name, label, values, prefix) {
    const named = { name, ariaLabel: label };
    if (values?.length <= LONGEST_MENU) {
      const options = values.map((value) => new Option(prefix + value.slice(0, 80), value));
      const select = Object.assign(element("select", "", new Option(`Any ${label}`, ""), options), named);
      select.oninput = () => this.refilter({ [name]: select.value });
      return select;
    }
    const placeholder = values ? `Any ${label} (${values.length.toLocaleString("en")})` : `Any ${label}`;
    const input = Object.assign(element("input"), named, { type: "search", placeholder, autocomplete: "off" });
    const list = Object.assign(element("datalist"), { id: `${this.root.dataset.goal} ${name}` });
    input.setAttribute("list", list.id);
    input.onfocus = () => list.children.length || values?.forEach((value) => list.append(new Option("", value)));
    input.oninput = () => (!input.value || values?.includes(input.value)) && this.refilter({ [name]: input.value }, name);
    input.onchange = () => {
      const like = values?.filter((value) => value.toLowerCase().includes(input.value.toLowerCase())) ?? [];
      this.refilter({ [name]: input.value && like.length === 1 ? like[0] : input.value }, name);
      this.typingIn = null;
    };
    return element("span", "", input, list);
  }

  listen() {
    const box = this.find("[name=q]");
    box.oninput = () => this.refilter({ q: box.value }, "q");
    box.onchange = () => (this.typingIn = null);
    this.find("[name=order]").oninput = ({ target }) => this.refilter({ order: target.value });
    for (const kind of this.root.querySelectorAll(".kinds button")) kind.onclick = () => this.refilter({ show: kind.value });
    this.find(".clear").onclick = () => {
      this.refilter(Object.fromEntries([...this.state.keys()].filter(isFilter).map((key) => [key, ""])));
      this.find(".kinds button").focus();
    };
    this.find(".more").onclick = () => this.list(this.from, this.to + ROWS_AT_ONCE);
    this.find(".previous").onclick = () => this.list(Math.max(this.from - ROWS_AT_ONCE, 0), this.to);
    this.find(".panes").onclick = (event) => {
      const link = event.target.closest(".list a, .read a");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (link.matches(".list a")) this.go(this.toItem(this.index.ids[link.place]), { reveal: "item" });
      else this.go(Object.fromEntries([["right", ""], ...new URLSearchParams(link.hash.slice(1))]), { reveal: "reading" });
    };
    addEventListener("popstate", () => this.follow());
    (this.isAlone ? document : this.root).addEventListener("keydown", (event) => this.press(event));
  }

  press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const [next, previous] = [() => this.step(1), () => this.step(-1)];
    const anywhere = {
      j: next, k: previous, n: () => this.nextHit(1), N: () => this.nextHit(-1),
      "/": () => this.find("[name=q]").focus(), Escape: () => this.focusList(),
    };
    let keys = anywhere;
    if (target.matches("[name=q]")) keys = { Enter: () => this.reveal("item"), ArrowDown: () => this.focusList() };
    else if (target.matches("input, select")) keys = {};
    else if (target.matches(".list a")) keys = { ...anywhere, ArrowDown: next, ArrowUp: previous };
    if (!keys[key]) return;
    event.preventDefault();
    keys[key]();
  }

  // The address

  link(changes) {
    const state = new URLSearchParams([...this.state].filter(([, value]) => value));
    for (const [key, value] of Object.entries(changes)) {
      if (value) state.set(key, value);
      else state.delete(key);
    }
    if (!this.isAlone) state.set("goal", this.root.dataset.goal);
    return `#${state}`;
  }

  /** Each change is a step that Back undoes, but a run of keystrokes `typingIn` one place is one. */
  go(changes, { typingIn = null, reveal = null } = {}) {
    const link = this.link(changes);
    const isSameStep = link === this.link({}) || (typingIn && typingIn === this.typingIn);
    history[isSameStep ? "replaceState" : "pushState"](null, "", link);
    this.typingIn = typingIn;
    this.take(link, reveal);
  }

  /** Two answers stay side by side from item to item. One alone is chosen anew, by its hits. */
  toItem(item) {
    return this.state.get("right") ? { item } : { item, left: "" };
  }

  refilter(changes, typingIn) {
    if (this.link(changes) === this.link({})) return;
    this.go({ ...changes, ...this.toItem("") }, { typingIn, reveal: typingIn === "q" ? "hit" : null });
  }

  follow() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const isMine = this.isAlone || !asked.has("goal") || asked.get("goal") === this.root.dataset.goal;
    const opens = asked.has("item") && (this.isAlone || asked.has("goal"));
    this.typingIn = null;
    if (isMine || !this.state) this.take(isMine ? location.hash : "", isMine && opens ? "item" : null);
  }

  take(link, reveal) {
    const state = (this.state = new URLSearchParams(link.slice(1)));
    evhItem.options.prompts = this.index.prompts;
    const filters = [...state].filter(([key, value]) => value && isFilter(key));
    const key = JSON.stringify([filters, state.get("order")]);
    if (key === this.filtered) return this.open(reveal);
    this.filtered = null;
    this.showControls(filters);
    const needsText = filters.some(([name]) => name === "q" || this.fields.get(name.slice(5)) === null);
    if (needsText && !this.texts.isComplete) {
      const say = (count) => {
        this.shown = [];
        this.list(0, 0);
        this.find(".detail").replaceChildren();
        this.find(".count").textContent = count;
        for (const each of this.root.querySelectorAll(".kinds span")) each.textContent = "";
      };
      const ifStillAsked = (act) => () => state === this.state && act();
      say("Reading the text\u2026");
      const failed = () => say("No search without all of the text");
      return this.after(this.texts.loadAll(), ifStillAsked(() => this.take(link, reveal)), ifStillAsked(failed));
    }
    this.filtered = key;
    this.filter(filters);
    this.open(reveal);
  }

  // The list

  showControls(filters) {
    for (const control of this.controls) {
      const value = this.state.get(control.name) ?? "";
      if (control.value !== value) control.value = value;
      if (control.selectedIndex < 0) control.selectedIndex = 0;
      control.classList.toggle("is-set", !!value);
      if (value && control.closest("details")) control.closest("details").open = true;
    }
    this.find(".clear").hidden = !filters.length;
    this.unknown = filters.filter((filter) => this.faultOf(filter));
    this.notify(this.unknown.map(([key, value]) => element("p", "", this.faultOf([key, value]), button("", "Drop this filter", () => {
      this.refilter({ [key]: "" });
      this.find(".kinds button").focus();
    }))));
  }

  faultOf([key, value]) {
    if (key === "arm") return !this.index.arms.includes(value) && `There is no such arm: ${value}.`;
    if (key === "show") return !this.kinds.has(value) && `There is no such filter: ${value}.`;
    if (key === "q") return false;
    const field = key.slice(5);
    if (!this.fields.has(field)) return `There is no such field: ${field}.`;
    return this.fields.get(field)?.has(value) === false && `There is no such ${field}: ${value}.`;
  }

  hasMeta(field, value) {
    const places = this.fields.get(field) && new Set(this.fields.get(field).get(value));
    if (places) return (place) => places.has(place);
    return (place) => this.texts.entries[place].item.meta?.some(([f, v]) => f === field && v === value);
  }

  isOfKind(kind, arm) {
    const ofArm = { wrong: ({ grade }) => grade === "wrong" || grade === "partial", gap: (m) => m.gap, flipped: (m) => m.flipped };
    if (arm >= 0 && Object.hasOwn(ofArm, kind)) return (place) => ofArm[kind](this.markOf(arm, place));
    const places = this.kinds.get(kind);
    return (place) => !kind || places?.has(place);
  }

  /** The item's own text, and that of one arm or of all. */
  textsOf(place, arm) {
    const entry = this.texts.entries[place];
    if (entry.searched?.arm !== arm) {
      const texts = Search.ofItem(entry.item);
      for (const card of entry.cards) {
        if (arm < 0 || card.arms.includes(arm)) for (const answer of card.answers) Search.ofAnswer(answer, texts);
      }
      entry.searched = { arm, texts };
    }
    return entry.searched.texts;
  }

  filter(filters) {
    const { state, index } = this;
    const arm = index.arms.indexOf(state.get("arm"));
    const everyItem = [...index.ids.keys()];
    let found = this.unknown.length ? [] : everyItem;
    for (const [key, value] of filters) {
      if (key.startsWith("meta.")) found = found.filter(this.hasMeta(key.slice(5), value));
    }
    this.search = new Search(state.get("q") ?? "");
    // "business" is a JSON string where some item has that, and otherwise just the word.
    const isBare = this.search.hasQuotedWord && !everyItem.some((place) => this.search.findsAll(this.textsOf(place, -1)));
    if (isBare) this.search = new Search(state.get("q"), true);
    if (!this.search.isEmpty) found = found.filter((place) => this.search.findsAll(this.textsOf(place, arm)));
    for (const kind of this.root.querySelectorAll(".kinds button")) {
      kind.lastElementChild.textContent = found.filter(this.isOfKind(kind.value, arm)).length.toLocaleString("en");
      kind.ariaPressed = String(kind.value === (state.get("show") ?? ""));
    }
    this.shown = found.filter(this.isOfKind(state.get("show"), arm));
    if (state.get("order") === "worst") this.shown.sort((a, b) => index.shortfall[b] - index.shortfall[a]);
    const count = `${this.shown.length.toLocaleString("en")} of ${counted(index.ids.length, "item")}`;
    this.find(".count").textContent = isBare && found.length ? `${count}, without the quotes` : count;
    this.list(0, 0);
    this.list(0, ROWS_AT_ONCE);
  }

  /** Lists a stretch of the items shown, and keeps the rows that are there. */
  list(from, to) {
    const rows = this.find(".list ol");
    const drawn = (start, end) => this.shown.slice(start, end).map((place) => this.drawRow(place));
    to = Math.min(to, this.shown.length);
    if (from <= this.from && to >= this.to && rows.children.length) {
      rows.prepend(...drawn(from, this.from));
      rows.append(...drawn(this.to, to));
    } else rows.replaceChildren(...drawn(from, to));
    Object.assign(this, { from, to });
    this.find(".previous").hidden = !from;
    this.find(".more").hidden = to === this.shown.length;
  }

  drawRow(place) {
    const id = this.index.ids[place];
    const snippet = element("span", "snippet");
    const fill = () => {
      const { input } = this.texts.entries[place].item;
      const asked = Array.isArray(input) ? input.findLast((turn) => turn.role === "user")?.blocks : input;
      if (input !== id) snippet.textContent = Search.textsIn(asked).join(" ").slice(0, 160).replace(/^\{\s*/, "");
    };
    if (this.texts.entries[place]) fill();
    else this.texts.loadItem(place).then(fill, () => {});
    const link = element("a", "", element("b", "", id), element("span", "marks", this.drawSigns(place)), snippet);
    return element("li", "", Object.assign(link, { place, href: this.link(this.toItem(id)), tabIndex: -1 }));
  }

  drawSigns(place) {
    const marks = this.index.arms.map((_, arm) => this.markOf(arm, place));
    if (marks.length <= FEW_ARMS) {
      return marks.map(({ grade, flipped }) => element("span", `is-${grade}${flipped ? " flip" : ""}`, SIGNS[grade]));
    }
    return ["right", "partial", "wrong", "gap"].map((grade) => {
      const count = marks.filter((mark) => mark.grade === grade).length;
      return count && element("span", `is-${grade}`, SIGNS[grade] + count);
    });
  }

  /** The open item's row is the list's one stop for the Tab key. */
  markRow() {
    const position = this.shown.indexOf(this.current);
    const hadFocus = document.activeElement.matches(".list a") && this.root.contains(document.activeElement);
    if (position >= 0 && (position < this.from || position >= this.to)) {
      const from = position - (position % ROWS_AT_ONCE);
      const isNext = from <= this.to && from + ROWS_AT_ONCE >= this.from;
      this.list(isNext ? Math.min(from, this.from) : from, Math.max(from + ROWS_AT_ONCE, isNext ? this.to : 0));
    }
    if (this.row) Object.assign(this.row, { ariaCurrent: null, tabIndex: -1 });
    this.row = this.find(".list ol").children[Math.max(position - this.from, 0)]?.firstChild;
    if (!this.row) return;
    Object.assign(this.row, { ariaCurrent: position < 0 ? null : "true", tabIndex: 0 });
    const [list, { offsetTop, offsetHeight }] = [this.find(".list"), this.row];
    list.scrollTop = Math.min(Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight), offsetTop);
    if (hadFocus) this.row.focus({ preventScroll: true });
  }

  focusList() {
    (this.row ?? this.find("[name=q]")).focus();
  }

  // The open item

  neighbour(by) {
    return this.shown[this.shown.indexOf(this.current) + by];
  }

  step(by) {
    if (this.neighbour(by) === undefined) return;
    const reveal = document.activeElement.matches(".list a") ? "hit" : "item";
    const { className } = document.activeElement;
    this.go(this.toItem(this.index.ids[this.neighbour(by)]), { typingIn: "list", reveal });
    if (className === `step-${by}`) this.find(`.${className}`)?.focus({ preventScroll: true });
  }

  open(reveal) {
    const id = this.state.get("item");
    const place = (this.current = id === null ? (this.shown[0] ?? -1) : this.index.ids.indexOf(id));
    const say = (text) => this.find(".detail").replaceChildren(element("p", "faint", text));
    this.hits = [];
    this.markRow();
    if (place < 0) return say(id === null ? "No item matches." : `This page has no item ${id}.`);
    if (!this.texts.entries[place]) {
      const { state } = this;
      say("Reading the text\u2026");
      const failed = () => state === this.state && say("This item's text cannot be read.");
      return this.after(this.texts.loadItem(place), () => state === this.state && this.open(reveal), failed);
    }
    this.redraw();
    if (reveal) this.reveal(reveal);
  }

  redraw() {
    const detail = this.find(".detail");
    const { name, className } = detail.contains(document.activeElement) ? document.activeElement : {};
    evhItem.options.prompts = this.index.prompts;
    detail.replaceChildren(new Detail(this, this.current).draw());
    const parts = this.state.get("arm") ? ".item > header, .asked, .answer:first-child, .in-full" : ".item";
    this.hits = [...detail.querySelectorAll(parts)].flatMap((part) => this.search.mark(part));
    this.hit = -1;
    for (const hit of this.hits) {
      for (let fold = hit; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    }
    const count = counted(this.hits.length, "hit") + (this.hits.length >= Search.MOST_MARKS ? " or more" : "");
    Object.assign(this.find(".next-hit"), { hidden: !this.hits.length, textContent: count, title: "Go to the next hit" });
    if (name || className === "as-typed") this.find(name ? `[name=${name}]` : ".as-typed").focus({ preventScroll: true });
  }

  /** Brings the "item" or its "reading" into view with the focus, or a "hit" without it. */
  reveal(what) {
    const detail = this.find(".detail");
    const isBeside = getComputedStyle(this.find(".finder")).position === "sticky";
    if (what === "hit" && !isBeside) return;
    const part = what === "reading" ? this.find(".reading") : detail;
    const { top } = part.getBoundingClientRect();
    if (what !== "hit") (part.querySelector(":scope > label select") ?? part).focus({ preventScroll: true });
    if (top < 0 || (what !== "hit" && top > innerHeight / 2)) part.scrollIntoView();
    this.hit = this.hits.findIndex((hit) => part === detail || hit.closest(".in-full")) - 1;
    if (this.hit >= -1) this.nextHit(1);
  }

  nextHit(by) {
    if (!this.hits?.length) return;
    this.find("mark.current")?.classList.remove("current");
    this.hit = (Math.max(this.hit + by, -1) + this.hits.length) % this.hits.length;
    const hit = this.hits[this.hit];
    hit.classList.add("current");
    hit.scrollIntoView({ block: "nearest", inline: "nearest" });
    const { top } = hit.getBoundingClientRect();
    if (top < 60 || top > innerHeight - 60) scrollBy(0, top - innerHeight / 2); // Show what is around it.
  }
}

document.querySelectorAll(".explorer").forEach((root, _, all) => new Explorer(root, all.length === 1));
