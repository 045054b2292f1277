# The sentences of the made-up tickets in privacy.py, all written by a model. {} is the identifier.
# The detector was tuned on `tuning`. `held-out` was written first, and its misses were not read.
tuning:
  en:
    problem:
      - My card payment was declined twice this morning.
      - The parcel arrived damaged and I would like a refund.
      - I was charged a monthly fee that nobody told me about.
      - The app logs me out whenever I open my statements.
    name:
      - My name is {}.
      - Hi, this is {} and I need some help.
      - "Kind regards,\n{}"
      - I am writing on behalf of my mother, {}.
      - "{} here."
      - The account is under {}.
      - "Customer: {}"
      - Yesterday {} called you about the same thing.
      - Please make the refund out to {} as before.
      - Thanks, {}
    address: ["I live at {}.", "Please send the new one to {}.", "{} is where it should have gone."]
    birth date: ["I was born on {}.", "DOB {}.", "For the security check: {}."]
    national id: ["My SSN is {}.", "You asked for this: {}."]
    bank account: ["My IBAN is {}.", "Pay it into {} please."]
    card: ["The card is {}.", "I paid with {} last week."]
    phone: ["Call me on {}.", "I can be reached at {} after five."]
    e-mail: ["My email is {}.", "Reply to {} please."]
    passport: ["Passport number {}.", "I showed {} at the desk."]
    IP address: ["My IP is {}.", "The login came from {} at night."]
  de:
    problem:
      - Meine Kartenzahlung wurde heute zweimal abgelehnt.
      - Das Paket kam beschädigt an und ich möchte eine Erstattung.
      - Auf der Rechnung steht eine Gebühr, die ich nicht kenne.
      - Die App meldet mich ab, sobald ich den Kontoauszug öffne.
    name:
      - Mein Name ist {}.
      - Hallo, hier ist {} mit einer Frage.
      - "Mit freundlichen Grüßen\n{}"
      - Ich schreibe für meine Mutter {}.
      - Ich bin {} und seit Jahren bei Ihnen.
      - Das Konto läuft auf {}.
      - "Kunde: {}"
      - Gestern hat {} deswegen schon angerufen.
      - Bitte die Gutschrift an {} ausstellen.
      - Danke, {}
    address: ["Ich wohne in der {}.", "Bitte an {} liefern.", "{} wäre richtig gewesen."]
    birth date: ["Ich bin am {} geboren.", "Geburtsdatum: {}.", "Zur Prüfung: {}."]
    national id: ["Meine Versicherungsnummer ist {}.", "Sie wollten noch {} wissen."]
    bank account: ["Meine IBAN lautet {}.", "Bitte auf {} überweisen."]
    card: ["Die Karte ist {}.", "Ich habe mit {} bezahlt."]
    phone: ["Telefon: {}.", "Sie erreichen mich unter {} ab fünf."]
    e-mail: ["Meine Mail ist {}.", "Antwort bitte an {}."]
    passport: ["Passnummer {}.", "Am Schalter habe ich {} vorgelegt."]
    IP address: ["Meine IP ist {}.", "Die Anmeldung kam nachts von {}."]
  ru:
    problem:
      - Сегодня платёж по карте дважды отклонили.
      - Посылка пришла повреждённой, хочу вернуть деньги.
      - С меня списали комиссию, о которой не предупреждали.
      - Приложение закрывается, когда я открываю выписку.
    name:
      - Меня зовут {}.
      - Здравствуйте, это {}, нужна помощь.
      - "С уважением,\n{}"
      - Обращается мой родственник, {}.
      - Вам пишет {}.
      - Владелец счёта — {}.
      - "Клиент: {}"
      - Вчера {} уже звонил по этому вопросу.
      - В квитанции должно стоять {} как раньше.
      - Спасибо, {}
    address: ["Я живу по адресу {}.", "Доставьте на {}.", "{} — вот куда надо было."]
    birth date: ["Дата рождения {}.", "Родился {}.", "Для проверки: {}."]
    national id: ["Мой СНИЛС {}.", "Вы просили указать {}."]
    bank account: ["Номер счёта {}.", "Переведите на {}, пожалуйста."]
    card: ["Карта {}.", "Я платил с {} на прошлой неделе."]
    phone: ["Телефон {}.", "Звоните на {} после пяти."]
    e-mail: ["Моя почта {}.", "Ответьте на {}."]
    passport: ["Паспорт {}.", "В отделении я показал {}."]
    IP address: ["Мой IP {}.", "Ночью был вход с {}."]
held-out:
  en:
    problem:
      - A transfer that I sent on Monday still shows as pending.
      - Your courier left the box in the rain and the speaker is dead.
      - The discount code was accepted but the total never changed.
      - Nobody has answered my complaint about the double booking.
    name:
      - Good morning, I'm {}, a Premium member.
      - "Best wishes\n{}"
      - The booking was made by {} last spring.
      - My husband {} is the second cardholder.
      - "From: {}"
      - You will find me in your system as {}.
      - It says {} on the label, which is correct.
      - Could someone ring {} back today?
      - "Sent from my phone\n- {}"
      - Full name {}, in case that helps.
    address: ["We have moved to {}.", "Billing address: {}", "The driver never found {} apparently."]
    birth date: ["Date of birth: {}.", "My birthday is {} if you need it.", "The form shows {} for me."]
    national id: ["Social security no. {}.", "The tax form has {} on it."]
    bank account: ["Bank details: {}.", "The money left {} on Friday."]
    card: ["Card number {}.", "Stop charging {} right now."]
    phone: ["Mobile {}.", "Try {} in the evening."]
    e-mail: ["Contact: {}", "Nothing has arrived at {} yet."]
    passport: ["My passport is {}.", "The document {} was rejected."]
    IP address: ["IP address {}.", "You seem to block {} for some reason."]
  de:
    problem:
      - Eine Überweisung vom Montag steht immer noch auf ausstehend.
      - Der Bote hat den Karton im Regen abgestellt, der Lautsprecher ist kaputt.
      - Der Gutscheincode wurde angenommen, aber die Summe blieb gleich.
      - Auf meine Beschwerde zur Doppelbuchung hat niemand geantwortet.
    name:
      - Guten Morgen, ich heiße {} und bin Stammkunde.
      - "Viele Grüße\n{}"
      - Gebucht hat das {} im Frühjahr.
      - Mein Mann {} hat die Zweitkarte.
      - "Von: {}"
      - Im System stehe ich als {}.
      - Auf dem Etikett steht {}, das stimmt so.
      - Kann heute jemand {} zurückrufen?
      - "Vom Handy gesendet\n- {}"
      - Vollständiger Name {}, falls das hilft.
    address: ["Wir sind umgezogen: {}.", "Rechnungsanschrift: {}", "Der Fahrer hat {} nie gefunden."]
    birth date: ["Geb. {}.", "Mein Geburtstag ist der {}.", "Im Formular steht {} bei mir."]
    national id: ["Rentenversicherungsnr. {}.", "Auf dem Bescheid steht {}."]
    bank account: ["Bankverbindung: {}.", "Das Geld ging am Freitag von {} ab."]
    card: ["Kartennummer {}.", "Buchen Sie nichts mehr von {} ab."]
    phone: ["Handy {}.", "Versuchen Sie abends {}."]
    e-mail: ["Kontakt: {}", "Bei {} kam bisher nichts an."]
    passport: ["Mein Reisepass ist {}.", "Das Dokument {} wurde abgelehnt."]
    IP address: ["IP-Adresse {}.", "Sie sperren offenbar {}."]
  ru:
    problem:
      - Перевод, отправленный в понедельник, до сих пор в обработке.
      - Курьер оставил коробку под дождём, колонка не работает.
      - Промокод приняли, но сумма не изменилась.
      - На мою жалобу о двойном бронировании никто не ответил.
    name:
      - Доброе утро, я {}, ваш постоянный покупатель.
      - "Всего доброго\n{}"
      - Бронь весной оформлял {} через сайт.
      - Второй держатель карты {} живёт со мной.
      - "От: {}"
      - В вашей системе я записан как {}.
      - На наклейке написано {}, всё верно.
      - Сегодня {} ждёт вашего звонка.
      - "Отправлено с телефона\n- {}"
      - ФИО {}, если это поможет.
    address: ["Мы переехали: {}.", "Адрес доставки: {}", "Водитель так и не нашёл {}."]
    birth date: ["Д.р. {}.", "Мой день рождения {}.", "В анкете у меня стоит {}."]
    national id: ["Страховой номер {}.", "В справке указано {}."]
    bank account: ["Реквизиты: {}.", "В пятницу деньги ушли с {}."]
    card: ["Номер карты {}.", "Прекратите списывать с {}."]
    phone: ["Мобильный {}.", "Вечером наберите {}."]
    e-mail: ["Для связи: {}", "На {} пока ничего не пришло."]
    passport: ["Мои паспортные данные {}.", "Документ {} отклонили."]
    IP address: ["IP-адрес {}.", "Похоже, вы блокируете {}."]
