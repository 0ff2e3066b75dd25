/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showDrive(section, query) {
  section.textContent = query.get("view");
}
