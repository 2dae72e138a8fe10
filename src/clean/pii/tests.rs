//! Keys are assembled when the tests run, so that no scanner takes this file for a leak.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::Masker;
use crate::clean::tests::with_keys;
use crate::testing::seeded;

const ALL: Masker = Masker { emails: true, ip_addresses: true, secrets: true };

#[track_caller]
fn assert_masks(cases: &[(&str, &str)]) {
    let outcome = |(text, _): &(&str, &str)| ALL.mask(&with_keys(text)).0.into_owned();
    let wrong = cases.iter().filter(|case| outcome(case) != with_keys(case.1));
    assert_eq!(wrong.map(outcome).collect::<Vec<_>>(), [""; 0]);
}

#[track_caller]
fn assert_stay(texts: &[&str]) {
    assert_masks(&texts.iter().map(|text| (*text, *text)).collect::<Vec<_>>());
}

#[test]
fn a_private_key_goes_and_what_holds_it_stays_whole() {
    assert_masks(&[
        ("k = \"{BEGIN}\\n{BASE64:64}\\n{BASE64:10}==\\n{END}\\n\"", "k = \"<SECRET>\\n\""),
        ("k = ('{BEGIN}\\n'\n  '{BASE64:64}\\n'\n  '{END}')", "k = ('<SECRET>')"),
        ("[\"{BEGIN}\", \"{BASE64:64}\", \"{END}\"]", "[\"{BEGIN}\", \"<SECRET>\", \"{END}\"]"),
        ("# {BEGIN}\n# {BASE64:64}\n# {BASE64:8}\n# {END}\nx = 1", "# <SECRET>\nx = 1"),
        ("// {BEGIN}\n// {BASE64:64}\nimport os", "// <SECRET>\nimport os"),
        ("{BEGIN} {BASE64:64} {BASE64:64} {END}.", "<SECRET>."),
        ("{BEGIN}%0A{BASE64:30}%2B{BASE64:33}%0A{END}&a=1", "<SECRET>&a=1"),
        ("{BEGIN}\n{BASE64:64}\n{BASE64:21}", "<SECRET>"),
        ("[cut]\n{BASE64:64}\n{BASE64:64}\n{END}\nbye", "[cut]\n<SECRET>\nbye"),
        ("der = 'MIIEow{NOTHING}IBAAKCAQEA{BASE64:200}'", "der = '<SECRET>'"),
        (
            "a.add(\"{BEGIN}\");\na.add(\"{BASE64:64}\");\n\
             a.add(\"{BASE64:6}==\");\na.add(\"{END}\");",
            "a.add(\"{BEGIN}\");\na.add(\"<SECRET>\");\na.add(\"<SECRET>\");\na.add(\"{END}\");",
        ),
        (
            "10:01 INFO {BEGIN}\n10:01 INFO {BASE64:64}\n10:02 WARN done",
            "10:01 INFO {BEGIN}\n10:01 INFO <SECRET>\n10:02 WARN done",
        ),
    ]);
    assert_stay(&[
        "{BEGIN}\n...\n{END}",
        "{BEGIN}\n<paste your key here, and do not share it with anyone>\n{END}",
        "text = \"{BEGIN}\\n\" + wrapTheEncodedKeyMaterialIntoLinesOfText(key) + \"{END}\"",
        "-----BEGIN CERTIFICATE-----\n{BASE64:64}\n-----END CERTIFICATE-----\n{END}",
    ]);
}

#[test]
fn a_token_is_found_after_any_escape() {
    assert_masks(&[
        ("a%3Dghp_{BASE64:36}%26b", "a%3D<SECRET>%26b"),
        ("\\thf_{BASE64:34}\\u0022", "\\t<SECRET>\\u0022"),
        ("\\u001b[32msk-proj-{BASE64:48}\\u001b[0m", "\\u001b[32m<SECRET>\\u001b[0m"),
        ("MY_npm_{BASE64:36}", "MY_<SECRET>"),
    ]);
}

#[test]
fn a_name_gives_a_secret_away_and_code_that_handles_one_stays() {
    assert_masks(&[
        ("aws_secret_access_key = {BASE64:40}", "aws_secret_access_key = <SECRET>"),
        ("export DB_PASSWORD=hunter22", "export DB_PASSWORD=<SECRET>"),
        ("password: str = 'Tr0ub4dor&3'", "password: str = '<SECRET>'"),
        ("{\\\"apiKey\\\": \\\"{BASE64:32}\\\"}", "{\\\"apiKey\\\": \\\"<SECRET>\\\"}"),
        ("Authorization: Bearer {BASE64:40}", "Authorization: Bearer <SECRET>"),
        ("GET /a?token={BASE64:24}&b=1", "GET /a?token=<SECRET>&b=1"),
        ("Server=db;Password=s3cret!x;User=a", "Server=db;Password=<SECRET>;User=a"),
        ("define('DB_PASSWORD', 'qu1ckf0x');", "define('DB_PASSWORD', '<SECRET>');"),
        ("<password>qu1ckf0x</password>", "<password><SECRET></password>"),
        ("- name: API_KEY\n  value: {BASE64:32}", "- name: API_KEY\n  value: <SECRET>"),
        ("Your API key: {BASE64:32}.", "Your API key: <SECRET>."),
        ("postgres://app:p@ss%20w@db.example.com/a", "postgres://app:<SECRET>@db.example.com/a"),
        ("redis:\\/\\/:tiger@cache", "redis:\\/\\/:<SECRET>@cache"),
    ]);
    assert_stay(&[
        "connect(user=user, password=password1)",
        "token = self.httpRspHdr.csrfTkn2",
        "password = sha256(value)",
        "url = \"?password=\"+pw1+\"&a\"",
        "api_key = \"YOUR_API_KEY_GOES_HERE\"",
        "secret = \"my-application-secret-v2\"",
        "fields = [\"password\", \"address2\"]",
        "{\"password\": \"Contraseña\", \"next_token\": \"{BASE64:32}\"}",
        "PublicKeyToken=b77a5c561934e089",
        "cache_key = \"{BASE64:32}\"",
        "https://user:password@example.com and f\"pg://{user}:{pw}@host\"",
        "The password must have 8 characters.",
        "sk-learn",
        "t.pass(\"tests/ui/04_a.rs\"); GET /a?passwd HTTP/1.1",
        "Plugin::Sha2Password => \"caching_sha2_password\",",
        "class HTTPPasswordMgrWithPriorAuth(HTTPPasswordMgrWithDefaultRealm):",
        "splitpasswd('user+1:a+b') # Auth token (SKxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx)",
        "s3://my_key:my_secret@bucket and s3://id:aws_secret_access_key@bucket",
    ]);
}

#[test]
fn e_mail_addresses_go_in_any_script() {
    assert_masks(&[
        ("Write to jo.o'neil+x@mail.example.com.", "Write to <EMAIL>."),
        ("请联系jo@example.org谢谢", "请联系<EMAIL>谢谢"),
        ("邮箱：用户@例子.中国谢谢", "邮箱：<EMAIL>谢谢"),
        ("Пишите иван@пример.рф, राम@उदाहरण.भारत", "Пишите <EMAIL>, <EMAIL>"),
        ("send(b'jane@example.de')", "send(b'<EMAIL>')"),
        ("?to=jane%40example.org&a=1", "?to=<EMAIL>&a=1"),
        ("\"\\u003cjos\\u00e9@example.org\\u003e\"", "\"\\u003c<EMAIL>\\u003e\""),
        ("jane@example.com.It is quick", "<EMAIL>.It is quick"),
        ("hello@studio.photography", "<EMAIL>"),
        ("email = jane@example.de", "email = <EMAIL>"),
    ]);
    assert_stay(&[
        "logo@2x.png",
        "git@example.org:a/b",
        "out = attn@values.real",
        "Then compute q@k.transpose(1, 2) and W@x.data, or a@b.to(device).",
        "@scope/tool@1.0.0-rc.dev",
        "\"%s@example.com\" % name",
        "感谢@小明.今天",
    ]);
}

#[test]
fn ip_addresses_go_and_numbers_of_their_shape_stay() {
    assert_masks(&[
        ("2a00:1450:4001:81b::200e: refused", "<IP_ADDRESS>: refused"),
        (
            "from 93.184.216.34:80, DNS 8.8.8.8, 2606:4700:4700::1111.",
            "from <IP_ADDRESS>:80, DNS <IP_ADDRESS>, <IP_ADDRESS>.",
        ),
        ("\"a\\n93.184.216.34\" ip%3D13.107.42.14", "\"a\\n<IP_ADDRESS>\" ip%3D<IP_ADDRESS>"),
        ("ip.addr==93.184.216.34", "ip.addr==<IP_ADDRESS>"),
        ("ssh root@5.9.10.113 http://1.1.1.1/", "ssh root@<IP_ADDRESS> http://<IP_ADDRESS>/"),
        ("GET /whois/13.107.42.14", "GET /whois/<IP_ADDRESS>"),
        ("151.101.129.140,80,tcp", "<IP_ADDRESS>,80,tcp"),
    ]);
    assert_stay(&[
        "Version 1.2.3.4, section 4.1.2.3, see 4.1.2.3",
        "49.6.4.1. Startup Callback\nSSH (veja Seção 9.2.1.1)",
        "Chrome/120.0.60.99",
        "version: 52.0.2.100",
        "版本 6.45.100.2, versión 12.50.3.44",
        "tool-2.64.100.7.tar.gz and tool>=48.1.2.3",
        "https://example.org/download/3.2.45.1/setup.exe",
        "1.200.150.100 € and Rp 45.150.200.100",
        "1.3.6.1.4.1.311 999.1.1.1 2024:10:11",
        "127.0.0.1 192.168.1.1 10.0.0.1 255.255.255.0 192.0.2.1 2001:db8::1:2",
    ]);
}

fn fragment() -> impl Strategy<Value = String> {
    let fixed = [
        "jane@example.org",
        "93.184.216.34",
        "password=",
        "\"api_key\": \"",
        "https://a:",
        "@host",
        "{BEGIN}",
        "{END}",
        "{BASE64:64}",
        "ghp_{BASE64:36}",
    ];
    prop_oneof![
        prop::sample::select(fixed.to_vec()).prop_map(with_keys),
        "[\"'\\\\\n\t\u{8}\u{1b} %/:=,bnu0é日]{0,4}",
        "[a-z0-9]{1,8}",
    ]
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn json_is_still_json(
        values in prop::collection::vec(prop::collection::vec(fragment(), 0..7), 3),
    ) {
        let [a, b, c] = [0, 1, 2].map(|index| values[index].concat());
        let once = json!({"password": &a, &b: [&c, &a, 12345678]}).to_string();
        for json in [json!(once).to_string(), once] {
            let masked = ALL.mask(&json).0;
            prop_assert!(serde_json::from_str::<Value>(&masked).is_ok(), "{json} gave {masked}");
        }
    }
}
