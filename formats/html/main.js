const page = new Page(JSON.parse(byId('profile').textContent));
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.addEventListener('change', () => page.setTheme(prefersDark.matches));
page.setTheme(prefersDark.matches);
page.show(page.address.view);
connectTools(page);
connectCopying(page);
connectKeys(page);
byId('flame').focus({focusVisible: false, preventScroll: true});
// For the benchmark. Asking for a size makes the browser lay the page out first.
if (document.body.offsetHeight > 0) document.body.dataset.readyMs = Math.round(performance.now());
