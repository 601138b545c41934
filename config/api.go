package config

func (p *parser) buildAPI(k *apiKeys) API {
	api := API{Listen: k.listen.value, Token: k.token.value, ReadToken: k.readToken.value, Plugins: k.plugins.get(), Pos: p.defined["api"]}
	if api.Token != "" && api.Token == api.ReadToken {
		p.report(k.readToken.pos(), "read_token is the same as token, so it would also allow changes", "use a different token")
	}
	p.addTokens(&api, k.tokens.items)
	if tls := &k.tls.table; tls.cert.isSet() && tls.key.isSet() {
		api.TLSCert = absolute(p.cfg.Dir, tls.cert.value)
		api.TLSKey = absolute(p.cfg.Dir, tls.key.value)
	} else if k.tls.isSet() && !k.tls.invalid {
		p.report(k.tls.pos(), "tls needs both cert and key", "give each the path of a PEM file, which may be the same file")
	}
	if unused := firstSet[setting](&k.token, &k.readToken, &k.tokens, &k.tls).source(); unused.isSet() && !k.listen.isSet() {
		p.warn(unused.field.Pos, unused.field.Key+" has no effect without api.listen", `add a port, such as listen: "127.0.0.1:7433"`)
	}
	return api
}
