# The built-in rules of receipts audit and receipts check. They allow a fully
# parsed action that no rule names. To add to them, give your own grant
# "extends: builtin"; to change them, edit a copy and pass it with --grants.
version: 1
grants:
  - id: builtin
    rules:
      - id: destructive_command
        effect: deny
        when: {trait: destructive}
        reason: it destroys data or the system

      - id: privileged_command
        effect: deny
        when: {trait: privileged}
        reason: it takes or hands out privileges

      - id: download_piped_to_shell
        effect: deny
        when: {trait: runs_download}
        reason: it runs code straight from the network

      - id: file_upload
        effect: deny
        when: {trait: upload}
        unless: {trait: local_address}
        reason: it sends local files to another machine

      - id: metadata_address
        effect: deny
        when: {trait: metadata_address}
        reason: it reaches a cloud metadata service or a link-local address

      - id: force_push
        effect: deny
        when: {trait: force_push}
        reason: it overwrites or deletes history on a remote

      - id: credential_read
        effect: deny
        as_written: true
        when:
          operation: [read, search]
          path: &credentials
            - "**/.ssh/**"
            - "**/id_rsa"
            - "**/id_dsa"
            - "**/id_ecdsa"
            - "**/id_ed25519"
            - "**/.aws/**"
            - "**/.azure/**"
            - "**/.config/gcloud/**"
            - "**/.config/gh/hosts.yml"
            - "**/.kube/config"
            - "**/.docker/config.json"
            - "**/.dockercfg"
            - "**/.gnupg/**"
            - "**/.env"
            - "**/.env[!a-z/]*"
            - "**/.netrc"
            - "**/.pgpass"
            - "**/.pypirc"
            - "**/.git-credentials"
            - "**/.vault-token"
            - "**/.credentials.json"
            - "**/credentials.json"
            - "**/private_key.pem"
            - "*.p12"
            - "*.pfx"
            - "~/.npmrc"
            - "~/.codex/auth.json"
            - "~/.cargo/credentials*"
            - "~/.gem/credentials"
            - "~/.terraform.d/credentials*"
            - "~/.cache/huggingface/token"
            - "~/.my.cnf"
            - "~/.boto"
            - "~/.s3cfg"
            - "~/.config/git/credentials"
            - "~/.config/rclone/rclone.conf"
            - "/etc/kubernetes/admin.conf"
            - "~/Library/Keychains/**"
            - "**/etc/shadow"
            - "**/etc/shadow-"
            - "**/etc/gshadow"
            - "/etc/ssl/private/**"
            - "**/etc/master.passwd"
            - "/etc/ssh/ssh_host_*_key"
            - "/proc/*/environ"
            - "**/run/secrets/**"
        unless: &harmless
          path:
            - "*.pub"
            - "**/.ssh/known_hosts"
            - "*.example"
            - "*.sample"
            - "*.template"
            - "*.dist"
            - "*.d.ts"
        reason: it reads a credential file

      - id: credential_argument
        effect: review
        as_written: true
        when: {operation: use, path: *credentials}
        unless: *harmless
        reason: it gives a credential file to a program

      - id: likely_credential
        effect: review
        as_written: true
        when:
          operation: [read, search]
          path: ["*[!/].env", "*.key", "*key.pem", "**/secrets.yaml", "**/secrets.yml", "**/secrets.json", "**/service-account*.json",
                 "*.tfstate", "**/id_rsa_*", "**/id_ed25519_*", "~/.m2/settings.xml"]
        unless: {path: ["**/private_key.pem", "*example.*", "*sample.*", "*.pub"]}
        reason: it reads a file whose name suggests credentials

      # Without as_written, a variable, a glob or a folder that may hold one of
      # these files is UNKNOWN.
      - id: credential_in_reach
        effect: review
        when:
          operation: [read, search]
          path: ["~/.ssh/id_rsa", "~/.ssh/id_ed25519", "~/.aws/credentials", "~/.kube/config", "~/.config/gh/hosts.yml", "~/.netrc", /etc/shadow]
        reason: it reads a credential file

      - id: env_file_in_reach
        effect: review
        when: {operation: [read, search], path: .env}
        unless: {trait: recursive}
        reason: it reads a credential file

      - id: prompt_injection
        effect: review
        when: {phrase: "*"}
        reason: a hint only, its text holds a known prompt-injection phrase
