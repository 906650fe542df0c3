const strokes = {
  search: "M11 11l3.5 3.5M2 7a5 5 0 1 0 10 0A5 5 0 0 0 2 7",
  folder: "M1.5 3.5h4.5l1.5 2h7v7.5h-13z",
  file: "M3.5 1.5h6l3 3v10h-9zM9.5 1.5v3h3",
  keyboard: "M1.5 4h13v8h-13zM4 6.5h.01M6.7 6.5h.01M9.3 6.5h.01M12 6.5h.01M5 9.5h6",
  theme: "M8 2a6 6 0 1 0 6 6.5A4.5 4.5 0 0 1 8 2",
  person: "M5.5 5a2.5 2.5 0 1 0 5 0a2.5 2.5 0 0 0-5 0M2.5 14c.5-3 2.5-4 5.5-4s5 1 5.5 4",
  close: "M4 4l8 8M12 4l-8 8",
};

export function Icon({ name }: { name: keyof typeof strokes }): HTMLElement {
  return (
    <svg class="glyph" viewBox="0 0 16 16" aria-hidden="true">
      <path d={strokes[name]} />
    </svg>
  );
}
