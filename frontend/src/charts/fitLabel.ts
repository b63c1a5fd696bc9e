/** The name, or as much of it as fits. A prefix such as "aten::" goes first, since it tells ops apart least. */
export function fitLabel(name: string, widthPx: number, measure: (text: string) => number): string {
  if (measure(name) <= widthPx) return name;
  const short = name.replace(/^(\w+::)+(\w+: )?(?=.)/, "");
  if (measure(short) <= widthPx) return short;
  let length = Math.floor((short.length * widthPx) / measure(short));
  while (length >= 2 && measure(`${short.slice(0, length)}…`) > widthPx) length -= 1;
  return length >= 2 ? `${short.slice(0, length)}…` : "";
}
