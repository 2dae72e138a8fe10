//! The endings that make a dotted name a domain. The many rarer ones are also ordinary words.

use std::collections::HashSet;
use std::sync::LazyLock;

const COUNTRIES: &str = "\
    ac ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bm bn bo br bs \
    bt bw by bz ca cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee \
    eg er es et eu fi fj fk fm fo fr ga gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm \
    hn hr ht hu id ie il im in io iq ir is it je jm jo jp ke kg kh ki km kn kp kr kw ky kz la lb \
    lc li lk lr ls lt lu lv ly ma mc md me mg mh mk ml mm mn mo mp mq mr ms mt mu mv mw mx my mz \
    na nc ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs \
    ru rw sa sb sc sd se sg sh si sk sl sm sn so sr ss st su sv sx sy sz tc td tf tg th tj tk tl \
    tm tn to tr tt tv tw tz ua ug uk us uy uz va vc ve vg vi vn vu wf ws ye yt yu za zm zw";
const GENERIC: &str = "\
    aero app asia biz cat cloud club coop dev email eus gal info int jobs mil mobi museum online \
    pro shop site tech travel xyz";
const BEYOND_ASCII: &str = "\
    рф рус москва онлайн сайт орг ком укр бел срб мкд бг қаз мон ελ ευ հայ გე ישראל \
    مصر السعودية امارات قطر عمان الاردن ایران تونس المغرب شبكة भारत இந்தியா ලංකා বাংলা";
/// In these scripts the next word follows without a space.
pub const UNSPACED: [&str; 14] = [
    "中国",
    "中國",
    "公司",
    "网络",
    "在线",
    "香港",
    "台灣",
    "台湾",
    "みんな",
    "コム",
    "한국",
    "닷컴",
    "ไทย",
    "ລາວ",
];

/// Returns whether `label` is one of the endings that no attribute in code has.
pub fn is_classic(label: &str) -> bool {
    ["com", "org", "net", "edu", "gov"].iter().any(|known| known.eq_ignore_ascii_case(label))
}

pub fn is_known(label: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let lists = [COUNTRIES, GENERIC, BEYOND_ASCII];
        lists.into_iter().flat_map(str::split_whitespace).chain(UNSPACED).collect()
    });
    is_classic(label) || label.starts_with("xn--") || KNOWN.contains(&*label.to_lowercase())
}
