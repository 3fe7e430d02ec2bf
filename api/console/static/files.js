// Reading a file that the user chose, as `stoker stack create` reads one.

function encodingOf([first, second]) {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

// A binary file is sent in base64, as Heat's own client sends it.
export async function readText(file, { mayBeBinary = false } = {}) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    if (!mayBeBinary) throw new Error(`${file.name} is not text in UTF-8 or UTF-16.`);
    return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")).replace(/.{1,76}/g, "$&\n");
  }
}
