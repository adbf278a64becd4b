"""The ethics pack: a draft's protocol, screens, mails and data, for a research ethics committee."""
