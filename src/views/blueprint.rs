//! `heapsmith layout`: every byte of an object, as header, field or padding.

use std::io::Write;

use comfy_table::{Table, presets};
use heapsmith_runtime::Blueprint;
use serde_json::json;

const MARK_WORD: usize = 8;
const LENGTH: usize = 4;

pub fn print_fields(blueprint: &Blueprint) {
    _ = write!(std::io::stdout(), "{}", fields(blueprint));
}

pub fn print_fields_and_vtable(blueprint: &Blueprint) {
    let slots = blueprint.vtable.iter().enumerate().map(|(slot, method)| format!("{slot:>5}  {method}\n"));
    _ = write!(std::io::stdout(), "{}\n slot  virtual method\n{}", fields(blueprint), String::from_iter(slots));
}

pub fn print_json(blueprint: &Blueprint) {
    let part = |(offset, bytes, kind, holds)| json!({"offset": offset, "bytes": bytes, "holds": holds, "type": kind});
    let object = json!({
        "class": blueprint.class,
        "bytes": blueprint.size,
        "element_bytes": blueprint.element_size,
        "parts": Vec::from_iter(parts(blueprint).0.into_iter().map(part)),
        "vtable": blueprint.vtable,
    });
    _ = writeln!(std::io::stdout(), "{object:#}");
}

/// Offset, size, type and meaning.
type Part = (usize, usize, &'static str, String);

/// The parts by offset, and how many of their bytes are padding.
fn parts(blueprint: &Blueprint) -> (Vec<Part>, usize) {
    let header = blueprint.layout.header_size();
    let mut parts = match header - MARK_WORD {
        0 => vec![(0, MARK_WORD, "", "mark word, with the class".to_owned())],
        pointer => {
            vec![(0, MARK_WORD, "", "mark word".to_owned()), (MARK_WORD, pointer, "", "class pointer".to_owned())]
        }
    };
    parts.extend(blueprint.element_size.map(|_| (header, LENGTH, "", "length".to_owned())));
    parts.extend(blueprint.fields.iter().map(|field| {
        let note = if field.injected { " (added by the VM)" } else { "" };
        (field.offset, field.size, field.descriptor, format!("{}{note}", field.name))
    }));
    parts.sort();
    let padding = blueprint.size - parts.iter().map(|part| part.1).sum::<usize>();
    let next_starts = parts.iter().skip(1).map(|part| part.0).chain([blueprint.size]);
    let gaps = parts.iter().map(|part| part.0 + part.1).zip(next_starts).filter(|(end, next)| end < next);
    parts.extend(Vec::from_iter(gaps.map(|(end, next)| (end, next - end, "", "(padding)".to_owned()))));
    parts.sort();
    (parts, padding)
}

fn fields(blueprint: &Blueprint) -> String {
    let (parts, padding) = parts(blueprint);
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(["offset", "bytes", "holds", "type"]);
    table.add_rows(
        parts
            .into_iter()
            .map(|(offset, size, kind, name)| [format!("{offset:>6}"), format!("{size:>5}"), name, kind.to_owned()]),
    );
    let (class, size, header) = (&blueprint.class, blueprint.size, blueprint.layout.header_size());
    let total = match blueprint.element_size {
        Some(element) => format!(
            "{size} bytes and {element} for each element, rounded up to a multiple of {}",
            blueprint.layout.alignment
        ),
        None => format!("{size} bytes, of which {header} are header and {padding} are padding"),
    };
    format!("{class}: {total}\n{}\n", table.trim_fmt())
}
