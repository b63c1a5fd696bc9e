/** 32 bits that depend on the text alone: FNV-1a, with the high bits folded into the weaker low ones. */
export function digest(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return (value ^ (value >>> 16)) >>> 0;
}
