"""The word lists behind the rules. Verbs are in their plain form, nouns in the singular."""

from enum import Enum


class Kind(Enum):
    """The ways in which a call acts for good. A value completes the phrase "a call that ..."."""

    REMOVAL = "removes something"
    CANCELLATION = "ends work that cannot be resumed"
    CREDENTIAL = "issues, sets or ends a credential"
    ACCESS = "may widen access"
    MESSAGE = "reaches people or the public"
    DATA_FLOW = "sends data to a new place"
    COMMITMENT = "moves money or binds someone"
    WORK = "sets work running"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _by_word(lists: dict[Kind, str]) -> dict[str, Kind]:
    return {word: kind for kind, text in lists.items() for word in text.split()}


READ_VERBS = _words("""
    aggregate analyse analyze autocomplete browse calculate check classify compare compute convert count
    decode describe detect diff discover display download enumerate estimate evaluate explain extract fetch
    filter find geocode get identify infer inspect introspect lint list look lookup paginate parse predict
    preview query read recognize recommend render retrieve return search show suggest summarize transform
    translate validate view visualize
""")

CREATE_VERBS = _words("add append create insert new upload")

# Verbs whose effect one more call takes back, unless what they act on says otherwise.
EDIT_VERBS = _words("""
    activate assign associate attach change configure edit link modify patch put replace save set update
    upsert write
""")

# Verbs whose effect one more call takes back, whatever they act on.
SWITCH_VERBS = _words("""
    acknowledge archive block bookmark clone copy deactivate detach disable disassociate disconnect dislike
    dismiss duplicate enable favorite favourite flag follow fork hide like lock mark mount move mute pause pin
    plug poweroff poweron reactivate reboot reload rename reopen reorder resize restart resume shutdown snooze
    star stop suspend swap tag toggle unarchive unassign unban unblock undelete unfavorite unfollow unhide
    unlike unlink unlock unmount unmute unpause unpin unplug unset unstar unsubscribe unsuspend untag untrash
    unwatch upvote vote watch
""")

ONE_WAY_VERBS = _by_word({
    Kind.REMOVAL: """
        anonymize clear del delete deregister destroy discard drop erase expire flush forget invalidate
        prune purge reclaim redact remove revoke truncate unenroll uninstall unregister void wipe
    """,
    Kind.CANCELLATION: "abort cancel close decline deny hangup interrupt kill reject terminate",
    Kind.CREDENTIAL: """
        authenticate authorize impersonate login logoff logon logout refresh regenerate register renew reset
        rotate signin signout signup verify
    """,
    Kind.ACCESS: "accept approve grant invite join kick leave share",
    Kind.MESSAGE: "broadcast notify publish push remind resend send",
    Kind.DATA_FLOW: "subscribe",
    Kind.COMMITMENT: """
        buy capture charge checkout confirm exercise finalize pay purchase redeem refund reserve sell settle
        sign transfer withdraw
    """,
    Kind.WORK: """
        deploy dispatch enqueue exec execute export import initiate install launch materialize merge migrate
        provision rebuild redeliver redeploy reindex reinstall reparse replay reprocess requeue rerun rescan
        resync retry rollback run submit sync synchronize trigger upgrade
    """,
})  # fmt: skip

VERBS = READ_VERBS | CREATE_VERBS | EDIT_VERBS | SWITCH_VERBS | frozenset(ONE_WAY_VERBS)

# Verbs that also name things, and verbs that a GET uses of its own answer. On a GET they prove nothing.
HARMLESS_IN_A_READ = _words("""
    archive associate block bookmark broadcast capture change charge checkout copy deploy dispatch drop
    duplicate exec execute export favorite favourite flag follow fork grant import install invite launch
    like link lock mark merge move new patch pay pin provision purchase push put refund register reload
    replay reserve run sell set settle share sign star submit sync tag transfer trigger upgrade upload
    verify vote watch write
""")

SECRET_NOUNS = _words("apikey credential jwt otp passcode passphrase passwd password secret token totp")

# Setting one of these acts for good, on any method that writes.
GUARDED_NOUNS = _by_word({
    Kind.CREDENTIAL: """
        auth authentication authorization certificate consent key keypair ldap mfa oauth oidc saml sso
    """,
    Kind.ACCESS: """
        access acl admin administrator collaborator entitlement grant invitation invite member membership
        owner ownership permission privilege role scope share sharing visibility
    """,
    Kind.DATA_FLOW: "callback hook webhook",
    Kind.COMMITMENT: "fund",
}) | dict.fromkeys(SECRET_NOUNS, Kind.CREDENTIAL)  # fmt: skip

# Creating one of these acts for good, while editing it does not.
ONE_WAY_NOUNS = _by_word({
    Kind.CREDENTIAL: "login registration session signup verification",
    Kind.ACCESS: "client guest participant subaccount subuser user",
    Kind.MESSAGE: "announcement broadcast call email fax letter mail message mms notification release sms",
    Kind.DATA_FLOW: "connection destination endpoint integration subscription",
    Kind.COMMITMENT: """
        appointment booking capture charge checkout deposit order payment payout purchase refund
        reservation return reversal shipment trade transaction transfer withdrawal
    """,
    Kind.WORK: """
        backup build command deployment execution export import job migration pipeline request restore run
        scan sync test
    """,
})  # fmt: skip

# Stopping one of these ends it for good.
RUNNING_NOUNS = _words("build execution job pipeline run scan test")

# Things that are only stored, so that a POST which makes one is a plain create.
CONTENT_NOUNS = _words("""
    activity address album alias annotation application article artifact asset association attachment
    attribute avatar basket blob board book bookmark branch brand bucket budget calendar campaign cart
    catalog category channel chart class collection column comment company component configuration contact
    conversation coupon customer dashboard database definition department device directory document domain
    draft employee entity entry environment event expense favorite feedback field file filter folder form
    function goal group icon image index inventory invoice issue item keyword label layout lead library line
    list location log logo map media menu metadata metric milestone model module namespace network note
    object opportunity option organization package page panel pet photo picture plan playlist pool
    preference price product profile project property question queue range rate rating reaction record
    relationship reply repository resource review room route row rule schedule schema section segment set
    setting site snapshot snippet source space status step story supplier table tag task tax team template
    term theme ticket timesheet todo topic track type value variable variant vendor version video view
    volume warehouse widget workflow workspace zone
""")

# Taking one of these off something is undone by putting it back.
DETACHABLE_NOUNS = _words("assignee bookmark category favorite follower label reaction tag watcher")

# These stand for the noun before them: "webhook config" is about a webhook.
WRAPPER_NOUNS = _words("assignment binding config configuration list mapping policy provider setting url")

# The object of a verb ends at the first of these.
PREPOSITIONS = _words("as at by for from in into of on that to using via when which with within")

# Words that may stand before the verb of a sentence.
PREAMBLE = _words("""
    a allow an api async asynchronously batch be beta bulk call can deprecated endpoint experimental for
    let manually method operation partial partially permanently request route the this to use used will you
""")

# Verbs with one meaning only, which no model argues with.
PLAIN_VERBS = _words("buy erase pay purchase purge refund wipe withdraw")

# An argument whose name ends in one of these chooses what the call does.
SELECTORS = _words("action cmd command op operation verb")
BATCH_ROUTES = frozenset({"batch", "bulk", "graphql", "json rpc", "jsonrpc", "rpc"})
REQUEST_ADDRESSES = _words("href path relative_path relative_url relativeurl uri url")

# In a GET these nearly always name what is read, or its form.
NOUNS_IN_A_READ = _words("archive block bookmark change export favorite flag like link new patch tag watch")

ACCOUNT_NOUNS = _words("account admin administrator me member profile user")
# Each of these holds an account with some other service.
OUTSIDE_ACCOUNT_NOUNS = _words("connection connector destination endpoint integration")
ADDRESSES = _words("endpoint host hostname target uri url")
POWER_FIELDS = _words("admin administrator passwd password permissions role roles staff superuser")

STORED_SECRETS = _words("credential password secret")
SECRET_KEYS = _words("access api private secret signing")
# A page's token is no secret, and "require password" is a setting.
NOT_OF_A_SECRET = _words("""
    cancellation change continuation cursor forgot idempotency next page pagination paging prev
    previous require requires reset resume sync use
""")
SHOWING = _words("expose fetch get include return show with")
UNMASKING = _words("decrypt decrypted decryption reveal unmask unmasked unredacted")
