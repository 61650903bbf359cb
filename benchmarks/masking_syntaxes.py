"""Places where secrets stand, for the masking benchmark and its tests. `§` marks the secret."""

import base64
import string

PASSWORD_PLACES = (
    # Command lines
    "curl -u admin:§ https://example.org",
    "curl -sS -X POST \\\n  --user 'ci:§' \\\n  https://example.org",
    "wget --user=pat --password=§ https://example.org",
    "mysql -u root -p§ shop",
    "mysqldump -h db -uroot -p'§' shop",
    "PGPASSWORD=§ psql -h db",
    "redis-cli -h cache -a § ping",
    "mongosh -u root -p § shop",
    "sshpass -p '§' ssh pat@host",
    "docker login -u pat -p § registry.example.org",
    "echo '§' | docker login -u pat --password-stdin",
    "echo § | sudo -S make install",
    "echo 'pat:§' | chpasswd",
    "docker run -e POSTGRES_PASSWORD=§ postgres",
    "gpg --batch --passphrase § -d x.gpg",
    "openssl pkcs12 -in a.p12 -passin pass:§",
    "keytool -list -storepass § -keystore a.jks",
    "sqlcmd -S db -U sa -P '§'",
    "ldapsearch -x -D cn=admin -w §",
    "htpasswd -bc users pat §",
    "zip -P § out.zip notes.txt",
    "smbclient //nas/share -U pat%§",
    "kubectl create secret generic db --from-literal=password=§",
    "helm install db chart --set auth.rootPassword=§",
    "java -Dspring.datasource.password=§ -jar app.jar",
    '$env:DB_PASSWORD = "§"',
    "ALTER USER pat WITH PASSWORD '§';",
    "CREATE USER 'pat'@'%' IDENTIFIED BY '§';",
    # URLs and connection strings
    "postgres://app:§@db.internal:5432/shop",
    "redis://:§@cache:6379/0",
    "mongodb+srv://app:§@cluster.example.org/shop?retryWrites=true",
    "app:§@tcp(db:3306)/shop",
    "jdbc:mysql://db/shop?user=app&password=§",
    "jdbc:oracle:thin:app/§@db:1521/shop",
    "Server=db;Database=shop;User Id=sa;Password=§;",
    "Driver={ODBC};Uid=sa;Pwd=§;Encrypt=yes",
    "host=db user=app password=§ sslmode=require",
    # Configuration
    "DB_PASSWORD=§",
    "export SMTP_PASS='§'",
    "ENV ADMIN_PASSWORD §",
    "DB_PASSWORD=${DB_PASSWORD:-§}",
    "db:\n  password:   §\n  port: 5432",
    "    12→  password: §\n    13→  port: 5432",
    "password: |\n  §\n",
    '- name: DB_PASSWORD\n  value: "§"',
    '[database]\npassword = "§"',
    "[client]\npassword = §\n",
    "spring.datasource.password=§",
    '{"user":"pat","password":"§"}',
    '{"body":"{\\"password\\": \\"§\\"}"}',
    '{"name": "DB_PASSWORD", "value": "§"}',
    "<password>§</password>",
    '<add key="ClearTextPassword" value="§" />',
    '<user name="pat" password="§"/>',
    "<key>Password</key>\n<string>§</string>",
    'variable "db_password" {\n  default = "§"\n}',
    "machine example.org login pat password §",
    "machine example.org\n  login pat\n  password §",
    "db.internal:5432:shop:app:§",
    "requirepass §",
    'network={\n  ssid="home"\n  psk="§"\n}',
    # Code and prose
    'password := "§"',
    'const dbPassword: string = "§";',
    'let password: &str = "§";',
    'private static final String PASSWORD = "§";',
    "define('DB_PASSWORD', '§');",
    "'password' => '§',",
    'connect(host="db", passwd="§")',
    'os.getenv("DB_PASSWORD", "§")',
    "const password = process.env.DB_PASSWORD || '§'",
    'config.setPassword("§");',
    'requests.get(url, auth=("pat", "§"))',
    "The admin password is § for now.",
    "**Password:** `§`",
    "数据库密码：§，请保存",
)

TOKEN_PLACES = (
    "curl -H 'Authorization: Bearer §' https://example.org",
    'curl -H "X-Api-Key: §" https://example.org',
    "curl -H 'PRIVATE-TOKEN: §' https://example.org",
    "Authorization: Basic §",
    "Proxy-Authorization: Token §",
    '{"headers": {"Authorization": "§"}}',
    "Cookie: theme=dark; session=§",
    "Set-Cookie: sid=§; Path=/; HttpOnly",
    "vault login --token §",
    "deploy --api-key=§",
    "aws configure set aws_secret_access_key §",
    "gh secret set DEPLOY --body §",
    "https://example.org/v1/items?api_key=§&page=2",
    "https://example.org/cb#access_token=§&state=1",
    "https://files.example.org/a?sv=2024&sig=§",
    "git clone https://§@example.org/shop.git",
    "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=§;EndpointSuffix=core",
    "//registry.example.org/:_authToken=§",
    "SECRET_KEY_BASE=§",
    "AZURE_SEARCH_KEY=§",
    "ENCRYPTION_KEY=§",
    "[default]\naws_secret_access_key = §",
    "[Interface]\nPrivateKey = §",
    "users:\n- user:\n    client-key-data: §",
    "kind: Secret\nmetadata:\n  name: db\ndata:\n  dsn: §\n",
    '{"auths": {"registry.example.org": {"auth": "§"}}}',
    '{"env": "DEBUG=1\\nAPI_TOKEN=§\\nPORT=80"}',
    "<apiKey>\n  §\n</apiKey>",
    "API_TOKEN ?= §",
    'os.environ["API_KEY"] = "§"',
    'var clientSecret string = "§"',
    'SIGNING_SECRET = (\n    "§"\n)',
    "client = Client(api_key='§')",
    "| API key | § |",
    "- **App Secret**: `§`",
    "my api key is §",
)

# Each takes a key's lines, and lays them out.
KEY_LAYOUTS = {
    "plain": "\n".join,
    "cut at the end": lambda lines: "\n".join(lines[:-2]),
    "cut at the start": lambda lines: "\n".join(lines[2:]),
    "in JSON": lambda lines: '{"key": "' + "\\n".join(lines) + '\\n"}',
    "on one line": " ".join,
    "numbered": lambda lines: "".join(f"{number:6}→{line}\n" for number, line in enumerate(lines, 1)),
    "numbered and cut": lambda lines: "".join(
        f"{number:6}\t{line}\n" for number, line in enumerate(lines[:-2], 1)
    ),
    "in a diff": lambda lines: "".join(f"+    {line}\n" for line in lines[:-1]),
    "from grep": lambda lines: "".join(
        f"keys/id.pem-{number}-{line}\n" for number, line in enumerate(lines[:-1])
    ),
    "concatenated": lambda lines: " +\n".join(f'"{line}\\n"' for line in lines),
}

_ALNUM = string.ascii_letters + string.digits
_WORDS = ("harbor", "violet", "mango", "falcon", "winter", "copper", "maple", "orbit")


def password(chance):
    """As a generator makes one, or as a person does."""
    word, other = chance.sample(_WORDS, 2)
    return chance.choice(
        (
            "".join(chance.choices(_ALNUM, k=chance.randint(10, 24))),
            "".join(chance.choices(_ALNUM + "!#$%*+-_^", k=chance.randint(12, 24))),
            f"{word}{chance.randint(1, 9999)}",
            f"{word.title()}{other.title()}{chance.randint(1, 99)}!",
        )
    )


def token(chance):
    data = chance.randbytes(chance.choice((16, 20, 24, 32)))
    encoded = (base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode().rstrip("="))
    return chance.choice((data.hex(), "".join(chance.choices(_ALNUM, k=32)), *encoded))


def key_lines(chance):
    label = chance.choice(("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ")) + "PRIVATE KEY"
    body = [base64.b64encode(chance.randbytes(48)).decode() for _ in range(6)]
    return [f"-----BEGIN {label}-----", *body, f"-----END {label}-----"]


def samples(chance, draws):
    """Triples of place, text and secret."""
    for _ in range(draws):
        for places, invent in ((PASSWORD_PLACES, password), (TOKEN_PLACES, token)):
            for place in places:
                yield place, place.replace("§", secret := invent(chance)), secret
        for name, lay_out in KEY_LAYOUTS.items():
            lines = key_lines(chance)
            yield name, lay_out(lines), "".join(lines[2:-2])
