// Light or dark: the system's choice, until the reader makes one. Not a module, so that it runs before the first paint.
{
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || target.id !== "theme") return;
    const next = (root.style.colorScheme || system()) === "dark" ? "light" : "dark";
    root.style.colorScheme = next === system() ? "" : next;
    localStorage.setItem("stopscope-theme", root.style.colorScheme);
  });
  root.style.colorScheme = localStorage.getItem("stopscope-theme") ?? "";
}
