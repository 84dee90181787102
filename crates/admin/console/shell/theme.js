// Light or dark: as the system has it, unless the user picks the other.

const KEY = "ferrymq-theme";

export function restoreTheme() {
  withStorage((storage) => (document.documentElement.dataset.theme = storage.getItem(KEY) ?? ""));
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  const theme = dataset.theme === other ? "" : other;
  dataset.theme = theme;
  withStorage((storage) => storage.setItem(KEY, theme));
}

/** @param {(storage: Storage) => unknown} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The browser forbids storage, so the choice lasts until the page is loaded again.
  }
}
