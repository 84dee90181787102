import js from "@eslint/js";

const browser = ["fetch", "location", "URLSearchParams", "WebSocket"];

export default [
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(browser.map((name) => [name, "readonly"])) } },
];
