// Limits and words for numbers.

export function clamp(value, lowest, highest) {
  return Math.min(Math.max(value, lowest), highest);
}

// As "1,234".
export function withCommas(count) {
  return count.toLocaleString("en");
}

// As "1:05.3".
export function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  const minutes = Math.floor(tenths / 600);
  const rest = ((tenths % 600) / 10).toFixed(1);
  return `${minutes}:${rest.padStart(4, "0")}`;
}
