use proptest::prelude::*;

use super::*;

/// Each file, with its text.
struct Files<'a>(Vec<(&'a str, &'a str)>);

impl Site for Files<'_> {
    fn has(&self, file: &Path) -> bool {
        self.0.iter().any(|(own, _)| Path::new(own) == file)
    }

    fn text(&self, file: &Path) -> &str {
        self.0.iter().find(|(own, _)| Path::new(own) == file).map_or("", |(_, text)| text)
    }

    fn today(&self) -> &str {
        "2027-01-02"
    }
}

/// Each case is a file, its text and its route, which is empty where it is no page.
#[track_caller]
fn check(route_from: &str, cases: &[(&str, &str, &str)]) {
    let routes: RouteFrom = toml::from_str(route_from).unwrap();
    let site = Files(cases.iter().map(|(file, text, _)| (*file, *text)).collect());
    for (file, _, expected) in cases {
        assert_eq!(routes.route(Path::new(file), &site).as_ref().map_or("", Route::as_str), *expected, "{file}");
    }
}

#[test]
fn four_plain_keys_drop_groups_and_encode() {
    check(
        "dir = 'docs/content'\nstrip_suffix = '.mdx'\nindex = 'index'\nbase = '/'",
        &[
            ("docs/content/index.mdx", "", "/"),
            ("docs/content/guide/index.mdx", "", "/guide"),
            ("docs/content/roadmap/(one)/(two)/Next.mdx", "---\nslug: no\n---", "/roadmap/Next"),
            ("docs/content/café #1?.mdx", "", "/caf%C3%A9%20%231%3F"),
            ("docs/content/meta.json", "", ""),
            ("docs/contents/a.mdx", "", ""),
        ],
    );
}

#[test]
fn fumadocs() {
    check(
        "preset = 'fumadocs'",
        &[
            ("content/docs/index.mdx", "", "/docs"),
            ("content/docs/(group)/01-Start.md", "---\nslug: no\n---", "/docs/01-Start"),
            ("content/docs/api.mdx", "", "/docs/api"),
            ("content/docs/api/index.mdx", "", "/docs/api/index"),
            ("content/docs/meta.json", "", ""),
        ],
    );
    check("preset = 'fumadocs'\nfront_matter = true", &[("content/docs/a/b.mdx", "---\nslug: c/d\n---", "/docs/c/d")]);
}

#[test]
fn docusaurus() {
    check(
        "preset = 'docusaurus'",
        &[
            ("docs/01-guide/02 - a.md", "", "/docs/guide/a"),
            ("docs/2021-11-x/7.0-x.mdx", "", "/docs/2021-11-x/7.0-x"),
            ("docs/one/readme.md", "---\nid: no\n---", "/docs/one/"),
            ("docs/Two/two.md", "", "/docs/Two/"),
            ("docs/guide/b.md", "---\nid: renamed\n---", "/docs/guide/renamed"),
            ("docs/guide/c.md", "---\r\nid: no\r\nslug: '/top' # why\r\n---\r\n", "/docs/top"),
            ("docs/guide/deep/d.md", "---\nslug: ../beside\n---", "/docs/guide/beside"),
            ("docs/intro.md", "---\nslug: /\n---", "/docs/"),
            ("docs/_partial.mdx", "", ""),
            ("docs/_parts/a.md", "", ""),
        ],
    );
}

#[test]
fn starlight() {
    check(
        "preset = 'starlight'",
        &[
            ("src/content/docs/index.mdx", "", "/"),
            ("src/content/docs/(x)/v1.2.md", "", "/x/v12/"),
            ("src/content/docs/01-My Guide/index.markdown", "", "/01-my-guide/"),
            ("src/content/docs/a/b.md", "---\nslug: c/d\n---", "/c/d/"),
            ("src/content/docs/_part.md", "", ""),
        ],
    );
}

#[test]
fn vitepress() {
    let cases =
        [("docs/guide/a.md", "", "/guide/a.html"), ("docs/guide/index.md", "", "/guide/"), ("docs/[id].md", "", "")];
    check("preset = 'vitepress'", &cases);
    check("preset = 'vitepress'\nsuffix = ''", &[("docs/README.md", "", "/README")]);
}

#[test]
fn mkdocs() {
    check(
        "preset = 'mkdocs'\nbase = '/site/'",
        &[
            ("docs/guide/a.markdown", "", "/site/guide/a/"),
            ("docs/guide/README.md", "", "/site/guide/"),
            ("docs/index.md", "", "/site/"),
            ("docs/README.md", "", ""),
            ("docs/.hidden.md", "", ""),
        ],
    );
}

#[test]
fn hugo() {
    check(
        "preset = 'hugo'",
        &[
            ("content/Guide/My Page.md", "", "/guide/my-page/"),
            ("content/guide/_index.md", "---\nslug: no\n---", "/guide/"),
            ("content/posts/one/index.md", "+++\nslug = 'First'\ndate = 2020-01-01\n+++", "/posts/first/"),
            ("content/a.md", "---\nslug: no\nurl: /b/c\n---", "/b/c/"),
            ("content/b.md", "{\n\"url\": \"d.html\"\n}\ntext", "/d.html"),
            ("content/draft.md", "---\ndraft: true\n---", ""),
            ("content/future.md", "+++\ndate = 2030-01-01T00:00:00Z\n+++", ""),
            ("content/expired.md", "---\nexpiryDate: 2020-01-01\n---", ""),
        ],
    );
    check("preset = 'hugo'\ndrafts = true", &[("content/draft.md", "---\ndraft: true\n---", "/draft/")]);
}

#[test]
fn mdbook() {
    check(
        "preset = 'mdbook'",
        &[
            ("src/SUMMARY.md", "- [G](./guide/README.md)\n  - [A](guide/a%20b.md)", ""),
            ("src/guide/README.md", "", "/guide/index.html"),
            ("src/guide/a b.md", "", "/guide/a%20b.html"),
            ("src/README.md", "", ""),
        ],
    );
}

#[test]
fn sphinx() {
    check(
        "preset = 'sphinx'",
        &[("docs/guide/a.rst", "", "/guide/a.html"), ("docs/index.rst", "", "/index.html"), ("docs/conf.py", "", "")],
    );
    check(
        "preset = 'sphinx'\nsuffix = '/'",
        &[("docs/guide/a.rst", "", "/guide/a/"), ("docs/guide/index.md", "", "/guide/")],
    );
}

#[test]
fn jekyll() {
    check(
        "preset = 'jekyll'",
        &[
            ("guide/a.md", "---\nslug: no\n---", "/guide/a.html"),
            ("guide/index.html", "---\n---", "/guide/"),
            ("about.md", "---\npermalink: /us/\n---", "/us/"),
            ("_posts/2024-03-05-hi.md", "---\n---", "/2024/03/05/hi.html"),
            (
                "blog/_posts/2024-03-05-hi.md",
                "---\ndate: 2024-04-06 10:00\nslug: ho\ncategories: [A, b]\n---",
                "/blog/a/b/2024/04/06/ho.html",
            ),
            ("README.md", "no front matter", ""),
            ("_includes/a.html", "---\n---", ""),
        ],
    );
    check("preset = 'jekyll'\nsuffix = '/'", &[("_posts/2024-03-05-hi.md", "---\n---", "/2024/03/05/hi/")]);
}

#[test]
fn a_route_cannot_name_another_server() {
    for route in
        ["https://example.com/", "//example.com", "\\\\example.com", "javascript:alert(1)", "file:///etc/passwd"]
    {
        assert!(Route::try_from(route.to_owned()).is_err(), "{route}");
    }
    assert_eq!(Route::try_from("a b/?c#d".to_owned()).unwrap().as_str(), "/a%20b/?c#d");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn whatever_a_page_says_its_route_is_a_plain_path(
        preset in "fumadocs|docusaurus|starlight|vitepress|mkdocs|hugo|mdbook|sphinx|jekyll",
        name in r"(_posts/2024-01-0|index|[a1é. (/)_-]){1,6}",
        key in "slug|url|permalink|id|date|categories",
        value in r"(https:|%2e|[a@é./\\#? -]){0,8}",
    ) {
        let routes: RouteFrom = toml::from_str(&format!("preset = '{preset}'\ndir = 'd'")).unwrap();
        let (file, text) = (format!("d/{name}.md"), format!("---\n{key}: '{value}'\n---"));
        if let Some(Route(route)) = routes.route(Path::new(&file), &Files(vec![(&file, &text)])) {
            prop_assert!(!route.contains("//"));
            prop_assert_eq!(url::Url::parse("http://localhost:1").unwrap().join(&route).unwrap().to_string(), format!("http://localhost:1{route}"));
        }
    }
}
