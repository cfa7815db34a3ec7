/** The start of EXIF data: a marker in a JPEG, PNG or WebP file, then the header of a TIFF file. */
const EXIF = /(?:Exif\0\0|eXIf|EXIF.{4})(II\*\0|MM\0\*)/s;
const ORIENTATION_TAG = 0x112;
const ENTRY_BYTES = 12;

/** How a camera says that the stored pixels must be turned and mirrored: 1 (not at all) to 8. */
export function exifOrientation(file: Buffer): number {
  const match = EXIF.exec(file.toString('latin1'));
  if (!match) return 1;
  const start = match.index + match[0].length - 4;
  const tiff = new DataView(file.buffer, file.byteOffset + start, file.length - start);
  const isLittleEndian = match[1] === 'II*\0';
  const uint16 = (offset: number): number => tiff.getUint16(offset, isLittleEndian);
  try {
    const directory = tiff.getUint32(4, isLittleEndian);
    for (let index = 0; index < uint16(directory); index++) {
      const entry = directory + 2 + index * ENTRY_BYTES;
      if (uint16(entry) !== ORIENTATION_TAG) continue;
      const value = uint16(entry + 8);
      return value >= 1 && value <= 8 ? value : 1;
    }
  } catch {
    // An offset points past the end of the file. Viewers show such an image as it is stored.
  }
  return 1;
}
