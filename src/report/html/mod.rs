//! HTML: the report that stands alone, and the templates that the status page shares with it.

pub mod page;
pub mod parts;
pub mod run;
pub mod standalone;

use maud::{DOCTYPE, Markup, html};

pub const STYLE: &str = include_str!("style.css");

/// A whole page. `head` brings the style.
pub fn document(title: &str, head: &Markup, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) }
                (head)
            }
            body { (body) }
        }
    }
}
