//! The files that Python's imports can stand for.

use crate::text::path;

/// Whether a command's word starts Python.
pub fn is_program(word: &str) -> bool {
    let name = path::split(word).1;
    name == "uv" || ["python", "pypy", "ipython"].iter().any(|known| name.starts_with(known))
}

/// Whether a script's first line asks for Python.
pub fn is_shebang(line: &str) -> bool {
    line.strip_prefix("#!").is_some_and(|line| line.split_whitespace().any(is_program))
}

/// The files that `python -m module` may run, from the current folder.
pub fn program_files(module: &str) -> Vec<String> {
    let mut files = module_files(&format!("{module}.__main__"));
    files.retain(|file| !file.ends_with("__main__/__init__.py"));
    with_src_layout(files)
}

/// The files that the absolute imports in some code may load, from the current folder.
pub fn imported_files(text: &str) -> Vec<String> {
    let absolute = imports(text).into_iter().filter(|module| !module.starts_with('.'));
    with_src_layout(absolute.flat_map(|module| module_files(&module)).collect())
}

fn with_src_layout(mut files: Vec<String>) -> Vec<String> {
    files.extend(files.clone().iter().map(|file| format!("src/{file}")));
    files
}

/// A module's file and those of the packages around it. Leading dots lead up from the importer.
pub fn module_files(module: &str) -> Vec<String> {
    let name = module.trim_start_matches('.');
    let dots = module.len() - name.len();
    let mut folder = "../".repeat(dots.saturating_sub(1));
    let mut files = Vec::from_iter((dots > 0).then(|| format!("{folder}__init__.py")));
    for segment in name.split('.').filter(|segment| !segment.is_empty()).take(16) {
        files.push(format!("{folder}{segment}.py"));
        folder = format!("{folder}{segment}/");
        files.push(format!("{folder}__init__.py"));
    }
    files
}

/// The dotted names that the code imports. `from a import b` gives `a.b`, since `b` may be a module.
pub fn imports(text: &str) -> Vec<String> {
    let mut modules = Vec::new();
    if !text.contains("import") {
        return modules;
    }
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let uncommented = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let mut statements = uncommented.flat_map(|line| line.split([';', ':'])).map(str::trim);
    while let Some(statement) = statements.next() {
        if let Some(list) = after_keyword(statement, "import") {
            modules.extend(listed(list).map(str::to_owned));
        } else if let Some((package, list)) =
            after_keyword(statement, "from").and_then(|rest| rest.split_once(" import"))
        {
            let (package, mut list) = (package.trim(), list.to_owned());
            let mut open = list.contains('(') && !list.contains(')');
            while let Some(line) = open.then(|| statements.next()).flatten() {
                list.extend([" ", line]);
                open = !line.contains(')');
            }
            let dot = if package.ends_with('.') { "" } else { "." };
            modules.extend(listed(&list).map(|name| format!("{package}{dot}{name}")));
            modules.push(package.to_owned());
        } else if let Some((_, argument)) = statement.split_once("import_module(") {
            modules.extend(argument.split(['"', '\'']).nth(1).map(str::to_owned));
        }
    }
    modules.retain(|module| module.chars().all(|c| c.is_alphanumeric() || "._\0".contains(c)));
    modules
}

fn after_keyword<'a>(statement: &'a str, keyword: &str) -> Option<&'a str> {
    statement.strip_prefix(keyword).filter(|rest| rest.starts_with([' ', '\t', '.']))
}

/// The names in `(a as b, c)`.
fn listed(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', '(', ')']).filter_map(|item| item.split_whitespace().next())
}

/// The module that an argument names: after `-m`, alone or behind flags as in `-um`, or stuck to it.
pub fn module<'w>(previous: &str, word: &'w str) -> Option<&'w str> {
    fn after_m(option: &str) -> Option<&str> {
        option
            .strip_prefix('-')?
            .trim_start_matches(|c| "bBdEiIOPqsSuvx".contains(c))
            .strip_prefix('m')
    }
    if after_m(previous) == Some("") {
        Some(word)
    } else {
        after_m(word).filter(|name| !name.is_empty())
    }
}
