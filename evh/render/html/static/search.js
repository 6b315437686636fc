
// What was typed into the explorer's search box: it finds texts, and marks its hits in a drawing.

class Search {
  static MOST_MARKS = 2000;

  /** Quotes around several words make a phrase. Around one they count, unless `isBare`. */
  constructor(typed, isBare = false) {
    const terms = typed.replace(/[\u201c\u201d\u201e]/g, '"').matchAll(/"([^"]*\s[^"]*)"(?=\s|$)|\S+/g);
    const words = [...terms].map(([word, phrase]) => phrase?.trim() ?? word).filter(Boolean);
    const bare = words.map((word) => word.replace(/^"([^"]+)"$/, "$1"));
    this.hasQuotedWord = !isBare && bare.some((word, n) => word !== words[n]);
    this.patterns = (isBare ? bare : words).map((word) => new RegExp(Search.source(word), "i"));
  }

  /** Curly quotes are straight ones, any space is any other, and a backslash may be escaped. */
  static source(word) {
    const spellings = new Set([word.normalize("NFC"), word.normalize("NFD"), word]);
    return [...spellings].map((each) => each
      .replace(/[.*+?^${}()|[\]\\]/g, (sign) => (sign === "\\" ? "\\\\{1,2}" : `\\${sign}`))
      .replace(/['\u2018\u2019\u02bc]/g, "['\u2018\u2019\u02bc]")
      .replace(/"/g, '["\u201c\u201d\u201e]')
      .replace(/\s+/g, "\\s+")).join("|");
  }

  /** Every text in a part of an item's JSON, less the words that evh put there. */
  static textsIn(value, texts = []) {
    if (typeof value === "string") texts.push(value);
    else if (Array.isArray(value)) for (const each of value) Search.textsIn(each, texts);
    else if (value?.blocks) Search.textsIn([value.name, value.blocks], texts);
    else if (value) Search.textsIn([evhItem.textOf(value), value.tool, value.call_id], texts);
    return texts;
  }

  static ofItem({ id, input, expected, context, meta = [] }) {
    return Search.textsIn([id, input, expected, context, meta.map(([, value]) => value)]);
  }

  static ofAnswer({ output, transcript, problems, reasons = [], replies = [] }, texts = []) {
    for (const [, text] of [...reasons, ...replies]) texts.push(text);
    return Search.textsIn([output, transcript, problems], texts);
  }

  get isEmpty() {
    return !this.patterns.length;
  }

  findsAll(texts) {
    return this.patterns.every((pattern) => texts.some((text) => pattern.test(text)));
  }

  findsAny(texts) {
    return this.patterns.some((pattern) => texts.some((text) => pattern.test(text)));
  }

  /** Wraps the hits in marks, and gives each hit's first mark. */
  mark(root) {
    if (this.isEmpty) return [];
    const pattern = new RegExp(this.patterns.map((each) => each.source).join("|"), "gi");
    const hits = [];
    for (const text of root.querySelectorAll(".text")) {
      const room = Search.MOST_MARKS - hits.length;
      hits.push(...Search.wrap(text, [...text.textContent.matchAll(pattern)].slice(0, room)));
    }
    return hits;
  }

  /** A hit may span several nodes, as in Markdown. Going backwards keeps the offsets true. */
  static wrap(root, matches) {
    if (!matches.length) return [];
    const nodes = [];
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let start = 0; walker.nextNode(); start += walker.currentNode.length) nodes.push([walker.currentNode, start]);
    return matches.reverse().map(({ index, 0: found }) => {
      for (;;) {
        const [node, start] = nodes.at(-1);
        if (start < index + found.length) {
          const range = new Range();
          const mark = document.createElement("mark");
          range.setStart(node, Math.max(index - start, 0));
          range.setEnd(node, Math.min(index + found.length - start, node.length));
          range.surroundContents(mark);
          if (start <= index) return mark;
        }
        nodes.pop();
      }
    }).reverse();
  }
}
