use super::exit::{self, Usage};
use super::{destination, input, output, values};
use crate::android::art_profile::app::App;
use crate::android::art_profile::dex::Dex;
use crate::android::art_profile::file::{self, Profile};
use crate::android::art_profile::mapping::Mapping;
use crate::android::art_profile::query::{self, Query};
use crate::android::art_profile::rules::Rules;
use crate::report::art_profile::{Answer, Shown};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Read, search, check and compare Android baseline profiles
///
/// A profile is text rules, a binary .prof, a .dm, or the APK, bundle or library that holds one.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof art-profile show app-release.apk --mapping mapping.txt")]
#[command(mut_args = |flag| flag.global(true))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The app's code, to name methods and expand wildcards: a dex, an APK or a bundle (repeatable)
    #[arg(long, value_name = "FILE")]
    dex: Vec<PathBuf>,
    /// R8's mapping.txt, to turn the app's names back into the source's
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
    #[command(flatten)]
    destination: destination::Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a profile as sorted rules; a binary one without its dex, as counts
    #[command(
        after_help = "Example:\n  gprof art-profile show baseline.prof --dex app-release.apk"
    )]
    Show {
        /// Text rules, a .prof or .dm, or an APK or bundle
        profile: PathBuf,
    },
    /// Say whether a method is in a profile, and exit 3 if not
    #[command(
        after_help = "Example:\n  gprof art-profile contains baseline-prof.txt com.example.MainActivity.onCreate"
    )]
    Contains {
        /// Text rules, a .prof or .dm, or an APK or bundle
        profile: PathBuf,
        /// As in a rule, `Lcom/example/A;->run(I)V`, or as in Java, `com.example.A.run`. Wildcards
        /// work, and flags in front (H, S, P) must all be set.
        #[arg(value_parser = Query::parse)]
        method: Query,
    },
    /// List the rules that match nothing in the app, and exit 3 if there are too many
    #[command(
        after_help = "Example:\n  gprof art-profile check baseline-prof.txt --dex app.apk --mapping mapping.txt --fail-above 5%"
    )]
    Check {
        /// Text rules, or any other form of profile
        rules: PathBuf,
        /// The share of rules that may match nothing
        #[arg(long, value_name = "PERCENT", default_value = "0%", value_parser = values::percent)]
        fail_above: f64,
    },
    /// Compare two profiles by meaning, whatever their formats
    #[command(
        after_help = "Example:\n  gprof art-profile diff old.apk new.apk --base-mapping old.txt --mapping new.txt"
    )]
    Diff {
        /// The earlier profile
        base: PathBuf,
        /// The later profile
        new: PathBuf,
        /// The mapping of BASE, where it is from another build
        #[arg(long, value_name = "FILE")]
        base_mapping: Option<PathBuf>,
        /// Exit 3 if they differ
        #[arg(long)]
        fail_on_change: bool,
    },
}

impl Command {
    fn files(&self) -> Vec<&PathBuf> {
        match self {
            Self::Show { profile } | Self::Contains { profile, .. } => vec![profile],
            Self::Check { rules, .. } => vec![rules],
            Self::Diff {
                base,
                new,
                base_mapping,
                ..
            } => [base, new].into_iter().chain(base_mapping).collect(),
        }
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mapping = self.mapping.as_deref();
        let inputs = self
            .command
            .files()
            .into_iter()
            .chain(&self.dex)
            .chain(&self.mapping);
        output::refuse_to_overwrite(inputs, self.destination.check()?.path)?;
        match &self.command {
            Command::Show { profile: path } => {
                match self.load(path, mapping)? {
                    (Profile::Text(rules), app) => {
                        self.write(&Shown::new(None, Some(&app.expand(rules))))?
                    }
                    (Profile::Binary(binary), app) => {
                        let rules = app.has_code().then(|| app.name(&binary)).transpose();
                        self.write(&Shown::new(
                            Some(&binary),
                            rules.with_context(|| input::name(path))?.as_ref(),
                        ))?;
                    }
                }
                Ok(ExitCode::SUCCESS)
            }
            Command::Contains {
                profile: path,
                method,
            } => {
                let (profile, app) = self.load(path, mapping)?;
                let found = query::contains(&app.expand(named(profile, &app, path)?), method);
                exit::after_gate(self.write(&found), || Ok(found.found))
            }
            Command::Check { rules, fail_above } => self.check(rules, *fail_above),
            Command::Diff {
                base,
                new,
                base_mapping,
                fail_on_change,
            } => {
                let sides = (
                    self.load(base, base_mapping.as_deref().or(mapping))?,
                    self.load(new, mapping)?,
                );
                let difference = match sides {
                    ((Profile::Binary(base), ours), (Profile::Binary(new), theirs))
                        if !ours.has_code() || !theirs.has_code() =>
                    {
                        query::diff_unnamed(&base, &new)?
                    }
                    ((before, ours), (after, theirs)) => query::diff(
                        &ours.expand(named(before, &ours, base)?),
                        &theirs.expand(named(after, &theirs, new)?),
                    ),
                };
                exit::after_gate(self.write(&difference), || {
                    Ok(difference.same || !fail_on_change)
                })
            }
        }
    }

    fn check(&self, path: &Path, limit: f64) -> Result<ExitCode> {
        if self.dex.is_empty() {
            return Err(Usage(
                "check needs --dex, with the APK, bundle or dex files of the app".to_owned(),
            )
            .into());
        }
        let (profile, own_code) =
            file::read_profile(input::seekable(path)?).with_context(|| input::name(path))?;
        let app = read_app(Vec::new(), &self.dex, self.mapping.as_deref())?;
        // An older APK's profile is named by its own code, and checked against the new.
        let rules = match own_code.is_empty() {
            true => named(profile, &app, path)?,
            false => named(
                profile,
                &read_app(own_code, &[], self.mapping.as_deref())?,
                path,
            )?,
        };
        let checked = query::check(&rules, &app);
        ensure!(
            checked.rules > 0,
            "{} holds no rules to check",
            input::name(path)
        );
        exit::after_gate(self.write(&checked), || {
            if checked.unmatched_percent > 50.0 && self.mapping.is_none() {
                output::note(
                    "if R8 renamed the app's classes, give its mapping.txt with --mapping",
                );
            }
            Ok(checked.unmatched_percent <= limit)
        })
    }

    fn load(&self, path: &Path, mapping: Option<&Path>) -> Result<(Profile, App)> {
        let (profile, own_code) =
            file::read_profile(input::seekable(path)?).with_context(|| input::name(path))?;
        if matches!(&profile, Profile::Text(rules) if rules.0.is_empty()) {
            output::note(format_args!("{} holds no rules", input::name(path)));
        }
        Ok((profile, read_app(own_code, &self.dex, mapping)?))
    }

    fn write(&self, answer: &impl Answer) -> Result<()> {
        self.destination.check()?.write(answer, || answer.page())
    }
}

fn named(profile: Profile, app: &App, path: &Path) -> Result<Rules> {
    match profile {
        Profile::Text(rules) => Ok(rules),
        Profile::Binary(binary) => app.name(&binary).with_context(|| input::name(path)),
    }
}

fn read_app(mut code: Vec<Dex>, more: &[PathBuf], mapping: Option<&Path>) -> Result<App> {
    output::with_progress("Reading the app", || {
        for path in more {
            code.extend(file::read_dex(input::seekable(path)?).with_context(|| input::name(path))?);
        }
        let read = |path| Mapping::read(input::open(path)?).with_context(|| input::name(path));
        App::new(code, mapping.map(read).transpose()?)
    })
}
