// Control characters but tab and newline, and those that reorder the text around them.
const unseen = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// visible escapes the characters that are invisible, or that could disguise other text.
export const visible = (text) =>
  text.replace(unseen, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`;
  });

export const number = (n) => n.toLocaleString("en");

export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
