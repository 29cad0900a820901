// On a phone, each row of a `records` table stands as a block, and its cells need their headings beside them.

export function labelCells() {
  for (const table of document.querySelectorAll("table.records")) {
    const [headings, ...rows] = table.rows;
    for (const cell of rows.flatMap((row) => [...row.cells])) {
      cell.dataset.label = cell.colSpan > 1 ? "" : headings.cells[cell.cellIndex].textContent;
      cell.classList.toggle("blank", !cell.children.length && !cell.textContent.trim());
    }
  }
}
