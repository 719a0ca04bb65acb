//! `heapsmith report`: one self-contained page from a record or a sweep, and its parts as files.

mod axis;
mod chart;
mod heap_map;
mod of_run;
mod of_sweep;
mod perfetto;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::results;
use crate::record::Record;

/// The page shows no more rows of a table than this. The exported table has them all.
const SHOWN_ROWS: usize = 200;
/// A larger table is not embedded in the page for download.
const EMBEDDED_BYTES: usize = 256 << 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// A record, or the folders of one sweep
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The page to write [default: the first input's name with `.html`]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also write each chart as SVG and each table as CSV into this folder
    #[arg(long, value_name = "FOLDER")]
    export: Option<PathBuf>,
    /// Also convert the record to a trace for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

struct Page {
    title: String,
    facts: Vec<(&'static str, String)>,
    sections: Vec<Section>,
}

struct Section {
    /// The stem of its files.
    id: String,
    title: String,
    /// How to read it.
    note: String,
    svg: Option<String>,
    /// What the chart plots, or else what the section shows.
    table: Table,
}

impl Section {
    fn of_table(id: &str, title: &str, note: &str, table: Table) -> Section {
        Section { id: id.into(), title: title.into(), note: note.into(), svg: None, table }
    }
}

struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    fn new<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Table {
        Table { header: header.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    fn to_csv(&self) -> Result<Vec<u8>> {
        // A spreadsheet would run a cell that starts like a formula.
        let as_text = |cell: &String| {
            let is_formula =
                cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.parse::<f64>().is_ok_and(f64::is_finite);
            format!("{}{cell}", if is_formula { "'" } else { "" })
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        std::iter::once(&self.header)
            .chain(&self.rows)
            .try_for_each(|row| writer.write_record(row.iter().map(as_text)))?;
        Ok(writer.into_inner()?)
    }
}

#[derive(Serialize)]
struct SectionView<'a> {
    id: &'a str,
    title: &'a str,
    note: &'a str,
    /// Both in base 64.
    svg: Option<String>,
    csv: Option<String>,
    header: &'a [String],
    rows: &'a [Vec<String>],
    rows_left_out: usize,
}

impl Page {
    fn to_html(&self) -> Result<String> {
        let views = self.sections.iter().map(|Section { id, title, note, svg, table }| {
            let (shown, csv) = (table.rows.len().min(SHOWN_ROWS), table.to_csv()?);
            Ok(SectionView {
                id,
                title,
                note,
                svg: svg.as_ref().map(|svg| BASE64_STANDARD.encode(svg)),
                csv: (csv.len() <= EMBEDDED_BYTES).then(|| BASE64_STANDARD.encode(csv)),
                header: &table.header,
                rows: &table.rows[..shown],
                rows_left_out: table.rows.len() - shown,
            })
        });
        #[derive(Serialize)]
        struct View<'a> {
            title: &'a str,
            facts: &'a [(&'static str, String)],
            sections: Vec<SectionView<'a>>,
        }
        let view = View { title: &self.title, facts: &self.facts, sections: views.collect::<Result<_>>()? };
        // The name's ending turns escaping on.
        Ok(minijinja::Environment::new().render_named_str(
            "page.html",
            include_str!("page.html"),
            minijinja::value::Serde(view),
        )?)
    }

    fn export(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        for Section { id, svg, table, .. } in &self.sections {
            write(&folder.join(format!("{id}.csv")), table.to_csv()?)?;
            svg.iter().try_for_each(|svg| write(&folder.join(format!("{id}.svg")), svg))?;
        }
        Ok(())
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

pub fn run(Arguments { inputs, out, export, trace }: Arguments) -> Result<()> {
    ensure!(
        inputs[0].extension().is_none_or(|ending| ending != "toml"),
        "name the study's results, which `heapsmith sweep` writes to {}",
        inputs[0].with_extension("results").display()
    );
    let out = out.map_or_else(|| std::path::absolute(&inputs[0]).map(|input| input.with_extension("html")), Ok)?;
    for output in [&out].into_iter().chain(&trace).filter_map(|output| output.canonicalize().ok()) {
        ensure!(
            inputs[0].canonicalize().ok() != Some(output),
            "that would overwrite {}; name another file",
            inputs[0].display()
        );
    }
    let page = match &inputs[..] {
        [file] if !file.is_dir() => {
            let record = Record::open(file)?;
            trace.map(|trace| write(&trace, perfetto::convert(&record).to_string())).transpose()?;
            of_run::page(&record)?
        }
        folders => {
            ensure!(!folders.iter().any(|input| input.is_file()), "name one record, or the folders of one sweep");
            ensure!(trace.is_none(), "--trace needs a record, which `heapsmith run --record FILE` writes");
            of_sweep::page(&results::read_folders(folders)?)?
        }
    };
    export.map(|folder| page.export(&folder)).transpose()?;
    write(&out, page.to_html()?)?;
    eprintln!("Wrote {}", out.display());
    Ok(())
}
