//! What the text of a test's source says about its package and its Spring context.

use crate::model::sources::{Construct, Declaration};

/// Spring keeps a context for each combination of these. The first group says what kind it is.
const KINDS: &str = "SpringBootTest WebMvcTest WebFluxTest DataJpaTest DataJdbcTest DataMongoTest DataR2dbcTest JdbcTest \
    JooqTest JsonTest RestClientTest GraphQlTest MybatisTest SpringJUnitConfig SpringJUnitWebConfig ContextConfiguration";
const VARIATIONS: &str = "DirtiesContext MockBean SpyBean MockitoBean MockitoSpyBean MockkBean SpykBean TestBean Import \
    ActiveProfiles TestPropertySource DynamicPropertySource TestConfiguration AutoConfigureMockMvc AutoConfigureTestDatabase";

pub fn package(text: &str) -> &str {
    let line = text
        .lines()
        .find_map(|line| line.trim_start().strip_prefix("package "));
    line.map_or("", |rest| {
        rest.trim_start()
            .split([';', ' ', '/'])
            .next()
            .unwrap_or(rest)
    })
}

pub fn context_annotations(text: &str) -> Vec<Declaration> {
    let declared = |(line, text): (u32, &str)| {
        let name = text
            .trim_start()
            .strip_prefix('@')?
            .split(|c: char| !c.is_alphanumeric())
            .next()?;
        let is_in = |list: &str| list.split(' ').any(|known| known == name);
        let construct = match (is_in(KINDS), is_in(VARIATIONS)) {
            (true, _) => Construct::ContextKind(name.into()),
            (_, true) => Construct::ContextVariation(name.into()),
            _ => return None,
        };
        Some(Declaration(construct, line, line))
    };
    (1..).zip(text.lines()).filter_map(declared).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_annotations_outside_comments_count() {
        let text = "package a.b; // c\r\n// @MockBean\r\n@WebMvcTest(A.class)\r\n@Imported\r\n  @MockBean B b;";
        let expected = [
            Declaration(Construct::ContextKind("WebMvcTest".into()), 3, 3),
            Declaration(Construct::ContextVariation("MockBean".into()), 5, 5),
        ];
        assert_eq!(
            (package(text), context_annotations(text)),
            ("a.b", expected.into())
        );
    }
}
