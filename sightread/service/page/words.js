// A record's words, as the page counts, filters and names them.

// Rounded down, so that a word labelled 0.90 passes a filter of 0.90.
const hundredths = (value) => Math.floor(100 * value + 1e-6);

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const labelOf = (word) => word.text || (word.script ? `(unread, ${word.script})` : "(unread)");
export const confidenceOf = (word) => word.confidence == null ? "" : (hundredths(word.confidence) / 100).toFixed(2);

// An unread word has no confidence, so no filter hides it.
export const reaching = (words, least) => words.filter((word) => hundredths(word.confidence ?? 1) >= hundredths(least));

function groupedBy(key, words) {
  const groups = new Map(words.map((word) => [word[key], []]));
  for (const word of words) groups.get(word[key]).push(word);
  return [...groups.values()];
}

export const linesOf = (words) => groupedBy("line", words);

const needsAnotherReader = ({ text, script }) => !text && script && !["Latin", "Cyrillic", "Greek", "Symbols"].includes(script);

export function summary(all, shown) {
  if (!all.length) return "No text found.";
  const [read, readShown] = [all, shown].map((words) => words.filter((word) => word.text).length);
  const scripts = groupedBy("script", all.filter((word) => !word.text))
    .sort((one, other) => other.length - one.length)
    .map((words) => `${words.length} ${words[0].script ?? "of unknown script"}`);
  return [
    `${readShown < read ? `${readShown} of ` : ""}${counted(read, "word")}.`,
    ...(scripts.length ? [`${all.length - read} unread: ${scripts.join(", ")}.`] : []),
    ...(all.some(needsAnotherReader) ? ["The preset multilingual reads more scripts."] : []),
  ].join(" ");
}
