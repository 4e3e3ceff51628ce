"""Made-up secrets, and the ways in which people write them down. `§` stands for the secret."""

import string

ALPHANUMERIC = string.ascii_letters + string.digits
_WORDS = [
    "amber",
    "basil",
    "cedar",
    "delta",
    "ember",
    "fjord",
    "grove",
    "heron",
    "igloo",
    "jolly",
    "koala",
    "lemon",
    "maple",
    "noble",
    "otter",
    "piano",
]


def random_key(rng, length=32, letters=ALPHANUMERIC):
    return "".join(rng.choices(letters, k=length))


def password(rng):
    """As a generator makes it, or as a person chooses it."""
    first, second, third, fourth = rng.sample(_WORDS, 4)
    return rng.choice(
        [
            f"{first}-{second}-{third}-{fourth}",
            f"{first.title()}{second}{rng.randrange(10, 9999)}",
            f"{first.title()}!{second}_{rng.randrange(10, 99)}",
            f"{random_key(rng, 7)}{rng.randrange(10)}{random_key(rng, 8)}",
        ]
    )


def service_key(rng):
    upper, hexadecimal = string.ascii_uppercase + "234567", "0123456789abcdef"
    return rng.choice(
        [
            f"sk-proj-{random_key(rng, 48)}",
            f"sk-ant-api03-{random_key(rng, 90)}AA",
            f"AKIA{random_key(rng, 16, upper)}",
            f"ghp_{random_key(rng, 36)}",
            f"github_pat_{random_key(rng, 22)}_{random_key(rng, 59)}",
            f"glpat-{random_key(rng, 20)}",
            f"xoxb-{random_key(rng, 12, string.digits)}-{random_key(rng, 24)}",
            f"AIza{random_key(rng, 35)}",
            f"hf_{random_key(rng, 34, string.ascii_letters)}",
            f"sk_live_{random_key(rng, 24)}",
            f"dapi{random_key(rng, 32, hexadecimal)}",
            f"SG.{random_key(rng, 22)}.{random_key(rng, 43)}",
            f"eyJ{random_key(rng, 20)}.eyJ{random_key(rng, 40)}.{random_key(rng, 43)}",
        ]
    )


def private_key(body):
    return f"-----BEGIN OPENSSH PRIVATE KEY-----\n{body}\n-----END OPENSSH PRIVATE KEY-----"


IN_COMMANDS = [
    "curl -u admin:§ https://api.example/v1",
    "curl -sS https://api.example/v1?a=1&b=2 \\\n  --user 'admin:§'",
    "mysql -h db -u root -p§ shop",
    "mysqldump -uroot -p'§' shop > shop.sql",
    "docker login --username ada --password § registry.example",
    "docker login -u ada -p § registry.example",
    "echo § | docker login -u ada --password-stdin",
    "sshpass -p § ssh ada@build",
    "echo '§' | sudo -S apt update",
    "echo 'root:§' | chpasswd",
    "PGPASSWORD=§ psql -h db",
    "export DB_PASS='§'",
    "redis-cli -h cache -a § ping",
    "mongosh -u ada -p § shop",
    "sqlcmd -S db -U sa -P '§'",
    "az login --service-principal -u app -p § --tenant t",
    "ldapsearch -x -D cn=admin -w § -b dc=example",
    "htpasswd -bc .htpasswd ada §",
    "openssl pkcs12 -export -passout pass:§ -out a.p12",
    "keytool -list -storepass § -keystore a.jks",
    "wget --password=§ ftp://files.example/a",
    "docker run -e MYSQL_ROOT_PASSWORD=§ -p 3306:3306 mysql",
    "kubectl create secret generic db --from-literal=password=§",
    "helm install db --set auth.rootPassword=§ bitnami/mysql",
    "aws ssm put-parameter --name /shop/db --value '§' --type SecureString",
    'ConvertTo-SecureString "§" -AsPlainText -Force',
    "redis-cli AUTH §",
    "INSERT INTO users (name, password) VALUES ('ada', '§');",
    "gh secret set DEPLOY --body §",
    "smbclient //files/share -U ada%§",
    "zip -P § a.zip a.txt",
    "git clone https://ada:§@git.example/shop.git",
    "psql -c \"ALTER USER app WITH PASSWORD '§'\"",
    "CREATE USER app IDENTIFIED BY '§';",
    'subprocess.run(["deploy", "--password", "§"])',
    'subprocess.run(["sshpass", "-p", "§", "ssh", "build"])',
]
IN_SETTINGS = [
    "password: §",
    "db:\n  user: app\n  password: §\n  port: 5432",
    "    POSTGRES_PASSWORD: §",
    "    12\t      - POSTGRES_PASSWORD=§",
    "password: |\n  §",
    "[client]\npassword = §",
    "spring.datasource.password=§",
    "SECRET_KEY=§",
    "JWT_SECRET_KEY=§",
    "API_KEY=§",
    "ENV ADMIN_PASSWORD §",
    "requirepass §",
    "PASSWORD=${DB_PASSWORD:-§}",
    "Server=db;Database=shop;Uid=app;Pwd=§;Encrypt=true",
    "jdbc:mysql://db/shop?user=app&password=§&ssl=true",
    "postgres://app:§@db/shop",
    "redis://:§@cache:6379/0",
    'dsn = "app:§@tcp(db:3306)/shop"',
    "machine api.example login ada password §",
    "machine api.example\n  login ada\n  password §",
    "db.example:5432:shop:app:§",
    '{"name": "DB_PASSWORD", "value": "§"}',
    "env:\n  - name: DB_PASSWORD\n    value: §",
    '{"body": "{\\"client_secret\\": \\"§\\"}"}',
    "PASSWORD_DB=§",
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    '{"Name": "/shop/db/password", "Type": "SecureString", "Value": "§"}',
    "<property>\n<name>db.password</name>\n<value>§</value>\n</property>",
    "<Password><![CDATA[§]]></Password>",
    " id | username | password\n----+----------+---------\n  1 | ada      | §",
    "<server><password>§</password></server>",
    '<add key="ClearTextPassword" value="§" />',
    "apiVersion: v1\ndata:\n  mailer: §\nkind: Secret\nmetadata:\n  name: app",
    "| Service | User | Password |\n|---|---|---|\n| Billing | ada | § |",
    "host,login,password\ndb,app,§",
]
IN_CODE = [
    'PASSWORD = "§"',
    "SECRET_KEY = '§'",
    'password: str = "§"',
    'DATABASES = {"default": {"USER": "app", "PASSWORD": "§"}}',
    'connect(host="db", passwd="§")',
    'os.environ["DB_PASSWORD"] = "§"',
    'os.getenv("DB_PASSWORD", "§")',
    'requests.get(url, auth=("ada", "§"))',
    'smtp.login("ada", "§")',
    'source.setPassword("§")',
    'URL = "amqp://app:§@queue:5672/"',
    "# The staging password is §.",
]
IN_OTHER_CODE = [
    "const dbPassword = process.env.DB_PASSWORD || '§';",
    "define('DB_PASSWORD', '§');",
    "'password' => '§',",
    'apiKey := "§"',
    "auth: { user: 'ada', pass: '§' }",
    "await page.fill('#password', '§');",
    'public string Password { get; set; } = "§";',
    'char password[] = "§";',
    '$db = new mysqli("localhost", "root", "§", "shop");',
    "jwt.sign({ id: 1, admin: true }, '§')",
    'var jwtSecret = []byte("§")',
]
IN_PROSE = [
    "The password is §.",
    "The password for the staging database is §, as agreed.",
    "I changed the root password to § this morning.",
    "**Password:** `§`",
    "Password (staging): §",
    "Your temporary password:\n\n§",
    "The password has been changed to §",
    "Wi-Fi password: §",
    "Passwort: §",
    "数据库密码：§",
]
WITH_PASSWORDS = [*IN_COMMANDS, *IN_SETTINGS, *IN_CODE, *IN_PROSE]
#: Each holds a random key, which no prefix gives away.
WITH_KEYS = [
    '["--token", "§"]',
    "deploy --token §",
    "Authorization: Bearer §",
    'curl -H "x-api-key: §" https://api.example',
    'headers = {"Authorization": "Basic §"}',
    "Cookie: theme=dark; sessionid=§",
    "AWS_SECRET_ACCESS_KEY=§",
    "aws configure set aws_secret_access_key §",
    "//registry.example/:_authToken=§",
    '{"auths": {"registry.example": {"auth": "§"}}}',
    "    client-key-data: §",
    "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=§;EndpointSuffix=b",
    "https://files.example/a.zip?sv=2024&sig=§",
    "https://api.example/v1?key=§&q=1",
    "MAILER_TOKEN=§",
    "API_KEY_WEATHER=§",
    'API_KEYS = ["§"]',
    "secrets:\n  weather: §",
    "curl -u §: https://api.example",
    "wandb login §",
    "https://§@errors.example/12",
    private_key("§"),
    private_key("§").replace("\n", "\\n"),
    private_key("§").rpartition("\n")[0],
]
